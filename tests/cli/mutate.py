"""Runs whole commands on seeded mutants of some files, and fails on a crash or a hang.

Usage: mutate.py COUNT FILE... A mutant that fails is kept, and its command is printed.
"""
import random
import re
import subprocess
import sys
from pathlib import Path

COMMANDS = [
    "elf-buildid --json {}",
    "elf-base -e {} -m 10000-20000:r-xp:1000 -",
    "elf-plt {}",
    "elf-sym -e {} --json",
    "elf-sym -e {} --list",
    "elf-verify --require ibt {}",
]
EXTREMES = [0, 1, 0x7F, 0x80, 0xFF, 0xFFFF, 0x7FFFFFFF, 0xFFFFFFFF, 2**63, 2**64 - 1]


def parts_of(path):
    """The headers and each section, as (offset, size), so that small ones get their share."""
    listing = subprocess.run(["readelf", "-hSW", path], capture_output=True, text=True).stdout
    sections = re.findall(r"^ +\[ *\d+\] \S+ +(?!NOBITS)\w+ +\w+ (\w+) (\w+)", listing, re.M)
    parts = [(int(offset, 16), int(size, 16)) for offset, size in sections if int(size, 16)]
    table = int(re.search(r"Start of section headers: +(\d+)", listing)[1])
    headers = [(16, 48), (64, 700), (table, Path(path).stat().st_size - table)]
    return parts + headers * (len(parts) // 8 + 1)


def mutate(data, parts, generator):
    for _ in range(generator.choice([1, 2, 4, 16])):
        start, size = generator.choice(parts)
        width = generator.choice([1, 1, 2, 4, 8])
        at = (start + generator.randrange(size)) // width * width
        value = generator.choice([generator.choice(EXTREMES), generator.getrandbits(8 * width)])
        data[at : at + width] = value.to_bytes(8, "little")[:width]

    return data[: generator.randrange(len(data))] if generator.random() < 0.05 else data


def survives(command, vaddrs):
    try:
        result = subprocess.run(command, input=vaddrs, capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        print("hang:", *command)
        return False

    fine = result.returncode in (0, 1, 2) and b"please report" not in result.stderr
    if not fine:
        print(f"status {result.returncode}:", *command, "\n", result.stderr[-3000:].decode(errors="replace"))
    return fine


def main(count, paths):
    failures = 0

    for path in paths:
        parts = parts_of(path)
        symbols = subprocess.run(["nm", "--defined-only", path], capture_output=True).stdout
        starts = [int(line.split()[0], 16) for line in symbols.splitlines()]
        vaddrs = "".join(f"{start + step:x}\n" for start in starts for step in (0, 8, 40)).encode()

        for seed in range(count):
            mutant = Path(f"{path}.{seed}")
            mutant.write_bytes(mutate(bytearray(Path(path).read_bytes()), parts, random.Random(seed)))
            commands = [[word.format(mutant).replace(":", " ") for word in line.split()] for line in COMMANDS]

            if all(survives(command, vaddrs) for command in commands):
                mutant.unlink()
            else:
                failures += 1

    print(f"{count * len(paths)} mutants, {failures} failed")
    return failures > 0


sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
