"""Rewrites an uncompressed .rpm into the format for large files. Usage: large_rpm.py IN >OUT"""
import hashlib
import struct
import sys

INT32, INT64, STRING, BINARY = 4, 5, 6, 7
SIZES, LONG_SIZES, DIRECTORY_NUMBERS, NAMES, DIRECTORIES = 1028, 5008, 1116, 1117, 1118
PAYLOAD_DIGESTS = (5092, 5093, 5097)
WIDTHS = {1: 1, 2: 1, 3: 2, INT32: 4, INT64: 8, BINARY: 1}


def read_header(data, start):
    count, size = struct.unpack_from(">II", data, start + 8)
    store = data[start + 16 + 16 * count:][:size]
    tags = {}
    for i in range(1, count):
        tag, kind, offset, items = struct.unpack_from(">IIII", data, start + 16 + 16 * i)
        rest = store[offset:]
        value = rest[:items * WIDTHS[kind]] if kind in WIDTHS else b"\0".join(rest.split(b"\0")[:items]) + b"\0"
        tags[tag] = (kind, items, value)
    return tags, start + 16 + 16 * count + size


def write_header(tags, region):
    index = store = b""
    for tag, (kind, items, value) in sorted(tags.items()):
        store += bytes(-len(store) % WIDTHS.get(kind, 1))
        index += struct.pack(">IIII", tag, kind, len(store), items)
        store += value
    index = struct.pack(">IIII", region, BINARY, len(store), 16) + index
    store += struct.pack(">IIiI", region, BINARY, -len(index), 16)
    return b"\x8e\xad\xe8\1\0\0\0\0" + struct.pack(">II", len(index) // 16, len(store)) + index + store


def padded(data, unit):
    return data + bytes(-len(data) % unit)


data = open(sys.argv[1], "rb").read()
_, end = read_header(data, 96)
tags, end = read_header(data, end + -end % 8)

if SIZES not in tags:
    sys.stdout.buffer.write(data)  # rpm 6 has written it so already
    sys.exit()

_, count, sizes = tags.pop(SIZES)
tags[LONG_SIZES] = (INT64, count, struct.pack(f">{count}Q", *struct.unpack(f">{count}I", sizes)))
for tag in PAYLOAD_DIGESTS:
    tags.pop(tag, None)

directories = tags[DIRECTORIES][2].split(b"\0")
numbers = struct.unpack(f">{count}I", tags[DIRECTORY_NUMBERS][2])
paths = [b"." + directories[n] + name for n, name in zip(numbers, tags[NAMES][2].split(b"\0"))]

cpio, payload = data[end:], b""
while True:
    size, name_size = int(cpio[54:62], 16), int(cpio[94:102], 16)
    name = cpio[110:][:name_size - 1]
    if name == b"TRAILER!!!":
        break
    cpio = cpio[(110 + name_size + 3) & ~3:]
    payload += padded(b"07070X%08x" % paths.index(name), 4) + padded(cpio[:size], 4)
    cpio = cpio[(size + 3) & ~3:]

header = write_header(tags, 63)
signature = write_header({273: (STRING, 1, hashlib.sha256(header).hexdigest().encode() + b"\0")}, 62)
sys.stdout.buffer.write(data[:96] + padded(signature, 8) + header + payload + cpio)
