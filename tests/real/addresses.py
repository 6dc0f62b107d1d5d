#!/usr/bin/env python3
"""Usage: addresses.py FILE COUNT. Prints seeded random vaddrs, each in a function of FILE."""
import random
import subprocess
import sys

table = subprocess.run(["readelf", "-sW", sys.argv[1]], capture_output=True, text=True).stdout
rows = [row for row in map(str.split, table.splitlines())
        if len(row) >= 8 and row[3] == "FUNC" and row[6] != "UND"]
functions = [(int(row[1], 16), int(row[2], 0)) for row in rows if int(row[2], 0)]
generator = random.Random(1)

for start, size in generator.choices(functions, k=int(sys.argv[2])):
    print(hex(start + generator.randrange(size)))
