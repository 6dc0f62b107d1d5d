#!/usr/bin/env python3
"""Wraps standard input in the headers that a boot loader, or /proc/kcore, would have.

Usage: pack.py bzimage | image | zboot | kcore MACHINE ADDRESS
"""
import struct
import sys

PE_HEADER = 0x40
STEXT_OFFSET = 0x200


def bzimage(payload: bytes) -> bytes:
    setup = bytearray(2 * 512 + 64)
    setup[0x1f1] = 1
    struct.pack_into("<4sH", setup, 0x202, b"HdrS", 0x20f)
    struct.pack_into("<II", setup, 0x248, 64, len(payload))
    return bytes(setup) + payload + b"the decompressor"


def image(memory: bytes) -> bytes:
    """The memory starts with room for this header."""
    result = bytearray(memory)
    result[:2] = b"MZ"
    struct.pack_into("<4sI4s", result, 0x38, b"ARM\x64", PE_HEADER, b"PE")
    struct.pack_into("<8sII", result, PE_HEADER + 24, b".text", len(memory), STEXT_OFFSET)
    return bytes(result)


def zboot(payload: bytes) -> bytes:
    return struct.pack("<4s4sII8x40s", b"MZ", b"zimg", 64, len(payload), b"gzip") + payload


def kcore(memory: bytes, machine: str, address: str) -> bytes:
    header = struct.pack("<16sHHIQQQIHHH6x", b"\x7fELF\2\1\1", 4, int(machine), 1, 0, 64, 0, 0, 64, 56, 1)
    return header + struct.pack("<IIQQQQQQ", 1, 7, 120, int(address, 16), 0, len(memory), len(memory), 1) + memory


if __name__ == "__main__":
    packers = {"bzimage": bzimage, "image": image, "zboot": zboot, "kcore": kcore}
    sys.stdout.buffer.write(packers[sys.argv[1]](sys.stdin.buffer.read(), *sys.argv[2:]))
