"""Runs a command on copies of a 64-bit core whose pointers are mixed up, and fails on a crash or a hang.

Usage: scramble_core.py COUNT CORE COMMAND... The copy's path is added to the command.
Return addresses are left alone, so the stacks can still be walked. A copy that fails is kept.
"""
import random
import re
import subprocess
import sys
from pathlib import Path

count, core, command = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
sound = core.read_bytes()
listing = subprocess.run(["readelf", "-lW", core], capture_output=True, text=True, check=True).stdout
segments = [[int(number, 16) for number in row]
            for row in re.findall(r"^ +LOAD +(\w+) (\w+) \w+ (\w+) \w+ RW ", listing, re.M)]

# The heap and the stack. A word that leads into either is a link of some container, or is beside one.
segments = sorted(segments, key=lambda segment: segment[2])[-3:]
words = {at: int.from_bytes(sound[at:at + 8], "little")
         for offset, _, size in segments for at in range(offset, offset + size, 8)}
links = [at for at, word in words.items() if any(0 <= word - start < size for _, start, size in segments)]
assert len(links) > 50, f"{core}: has few pointers"

for seed in range(count):
    generator, data = random.Random(seed), bytearray(sound)

    for link in generator.sample(links, len(links) // 8):
        word = generator.choice([words[generator.choice(links)], 0, 1, 2**63, 2**64 - 1, generator.getrandbits(20)])
        at = link + generator.choice([0, 0, 8])
        data[at:at + 8] = word.to_bytes(8, "little")

    copy = Path(f"{core}.{seed}")
    copy.write_bytes(data)
    result = subprocess.run([*command, copy], capture_output=True, timeout=60, check=False)
    if result.returncode not in (0, 1) or not result.stdout:
        sys.exit(f"{copy}: status {result.returncode}\n{result.stderr[-3000:].decode(errors='replace')}")
    copy.unlink()
