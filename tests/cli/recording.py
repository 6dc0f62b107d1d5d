#!/usr/bin/env python3
"""Writes a perf.data that this machine could not record, by perf.data-file-format.txt.

Usage: recording.py OUTPUT <SCRIPT. The script is Python, and calls the functions here.
"""
import struct
import subprocess
import sys

KERNEL, USER, DEFERRED = (2**64 - n for n in (128, 512, 640))

# IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, RAW, BRANCH_STACK, REGS_USER, STACK_USER, IDENTIFIER
SAMPLE_TYPE = 0x1 | 0x2 | 0x4 | 0x10 | 0x20 | 0x80 | 0x100 | 0x400 | 0x800 | 0x1000 | 0x2000 | 0x10000
READ_FORMAT = 0x1 | 0x4 | 0x8  # a group, with one time and IDs
BRANCH_TYPE = 1 << 17 | 1 << 3  # with the hardware's index
EVENT_ID = 77

settings = dict(order="<", machine="x86_64", host="elsewhere", release="6.1.0-test", register_mask=0, packed=0)
records, build_ids, clock, counted = [], [], [1000], [0]


def pack(form, *values):
    return struct.pack(settings["order"] + form, *values)


def padded(text):
    data = text if isinstance(text, bytes) else text.encode()
    return data + bytes(8 - len(data) % 8)


def record(kind, body=b"", misc=0):
    return pack("IHH", kind, misc, 8 + len(body)) + body


def add(kind, body=b"", misc=0):
    records.append(record(kind, body, misc))


def at(time):
    clock[0] = time


def tick():
    clock[0] += 1
    return clock[0]


def add_timed(kind, body, pid, tid, misc=0):
    add(kind, body + pack("IIQQQ", pid, tid, tick(), 0, EVENT_ID), misc)


def comm(pid, name, tid=None, is_exec=False):
    add_timed(3, pack("II", pid, tid or pid) + padded(name), pid, tid or pid, is_exec << 13)


def fork(pid, parent, tid=None, kind=7):
    add_timed(kind, pack("IIIIQ", pid, parent, tid or pid, parent, clock[0]), parent, parent)


def leave(pid, tid=None):
    fork(pid, pid, tid, kind=4)


def mmap(pid, start, size, offset, path, build_id=None, misc=2):
    add_timed(1, pack("IIQQQ", pid, pid, start, size, offset) + padded(path), pid, pid, misc)
    if build_id:
        build_ids.append(record(0, pack("i", -1) + bytes.fromhex(build_id).ljust(24, b"\0") + padded(path), misc))


def kernel_mmap(*arguments):
    mmap(2**32 - 1, *arguments, misc=1)


def kernel_id(build_id):
    build_ids.append(record(0, pack("i", -1) + bytes.fromhex(build_id).ljust(24, b"\0") + padded("[kernel.kallsyms]"), 1))


def ksymbol(start, size, name, is_removed=False):
    add_timed(17, pack("QIHH", start, size, 1, is_removed) + padded(name), 0, 0)


def words(values):
    return pack(f"{len(values)}Q", *values)


def sample(pid, *chain, tid=None, registers=(), stack=b""):
    counted[0] += 10
    first = next((word for word in chain if word < DEFERRED), 0)
    body = pack("QQIIQQQ", EVENT_ID, first, pid, tid or pid, tick(), 0, 10) + words([1, 5, counted[0], EVENT_ID])
    body += words([len(chain), *chain]) + pack("I", 4) + b"raw!" + words([1, 0, 1, 2, 0])
    body += words([2, *registers] if registers else [0])
    body += words([len(stack)]) + stack + words([len(stack)] if stack else [])
    add(9, body, 1 if chain[:1] == (KERNEL,) else 2)


def deferred(pid, cookie, *chain):
    add_timed(22, words([cookie, len(chain), *chain]), pid, pid, 2)


def round_ends():
    add(68)


def compress(data, kind):
    """Pieces of one zstd frame, so small that records straddle them."""
    frame = subprocess.run(["zstd", "-c"], input=data, stdout=subprocess.PIPE, check=True).stdout
    pieces = [frame[start:start + 101] for start in range(0, len(frame), 101)]
    return b"".join(record(81, piece) if kind == 81 else
                    record(83, words([len(piece)]) + piece + bytes(-len(piece) % 8)) for piece in pieces)


def whole_file():
    data = compress(b"".join(records), settings["packed"]) if settings["packed"] else b"".join(records)
    sample_id_all = 1 << (18 if settings["order"] == "<" else 63 - 18)
    attr = pack("IIQQQQQ24xQQ24x", 1, 112, 0, 10, SAMPLE_TYPE, READ_FORMAT, sample_id_all, BRANCH_TYPE,
                settings["register_mask"])
    start = 104 + 8 + len(attr) + 16

    texts = [padded(settings[key]) for key in ("host", "release", "machine")]
    features = [b"".join(build_ids)] + [pack("I", len(text)) + text for text in texts]
    table, offset = b"", start + len(data) + 16 * len(features)
    for feature in features:
        table += words([offset, len(feature)])
        offset += len(feature)

    header = words([0x32454c4946524550, 104, len(attr) + 16, 112, len(attr) + 16, start, len(data), 0, 0,
                    0b1011100, 0, 0, 0])
    return header + words([EVENT_ID]) + attr + words([104, 8]) + data + table + b"".join(features)


if __name__ == "__main__":
    exec(sys.stdin.read())
    with open(sys.argv[1], "wb") as output:
        output.write(whole_file())
