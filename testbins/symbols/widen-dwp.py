#!/usr/bin/env python3
"""Moves the units of a 64-bit little-endian .dwp 4 GiB into their section. The file stays sparse.

Usage: widen-dwp.py FILE. The index needs no change, since it holds only the low 32 bits.
"""
import struct
import sys

data = open(sys.argv[1], "rb").read()
table, count, names_number = struct.unpack_from("<Q12xHH", data, 40)
names, = struct.unpack_from("<Q", data, table + 64 * names_number + 24)
header = next(at for at in range(table, table + 64 * count, 64)
              if data.startswith(b".debug_info.dwo\0", names + struct.unpack_from("<I", data, at)[0]))
offset, size = struct.unpack_from("<QQ", data, header + 24)

with open(sys.argv[1], "r+b") as file:
    for number in range(2):  # empty split units of 2 GiB
        file.seek(len(data) + (number << 31))
        file.write(struct.pack("<IHBBIQ", (1 << 31) - 4, 5, 5, 8, 0, number + 1))

    file.seek(len(data) + (1 << 32))
    file.write(data[offset:offset + size])
    file.seek(header + 24)
    file.write(struct.pack("<QQ", len(data), (1 << 32) + size))
