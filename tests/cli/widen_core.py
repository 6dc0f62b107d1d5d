#!/usr/bin/env python3
"""Gives a 64-bit core 70,000 more segments, and 20 GB that nobody wrote, as the kernel would lay them out."""
import struct
import sys

EXTRA, PAGE, HOLE = 70000, 4096, 20 << 30

core = open(sys.argv[1], "rb").read()
(table,), (count,) = struct.unpack_from("<Q", core, 32), struct.unpack_from("<H", core, 56)
segments = [list(struct.unpack_from("<IIQQQQQQ", core, table + 56 * i)) for i in range(count)]
total = count + EXTRA + 1
shift = (total * 56 // PAGE + 1) * PAGE

for segment in segments:
    segment[2] += shift
end = shift + len(core)
extra = [[1, 6, end, 0x10000000 + 2 * PAGE * i, 0, 0, PAGE, PAGE] for i in range(EXTRA)]
segments[1:1] = extra + [[1, 6, end, 1 << 36, 0, HOLE, HOLE, PAGE]]

header = bytearray(core[:64])
struct.pack_into("<Q", header, 40, end + HOLE)
struct.pack_into("<HHHH", header, 56, 0xffff, 64, 1, 0)

with open(sys.argv[2], "wb") as output:
    output.write(header + b"".join(struct.pack("<IIQQQQQQ", *segment) for segment in segments))
    output.seek(shift)
    output.write(core)
    output.seek(end + HOLE)
    output.write(struct.pack("<IIQQQQIIQQ", 0, 0, 0, 0, 0, 1, 0, total, 0, 0))
