"""Runs whole commands while some files are replaced by seeded mutants, and fails on a crash or a hang.

Usage: mutate.py COUNT FILE... <COMMANDS, with one command a line, in which {} is the file.
Each must first answer for the sound file. A mutant that fails is kept, and its command is printed.
"""
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

EXTREMES = [0, 1, 0x7F, 0x80, 0xFF, 0xFFFF, 0x7FFFFFFF, 0xFFFFFFFF, 2**63, 2**64 - 1]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def parts_of(path, data):
    """The headers and each section or note, as (offset, size), so that small ones get their share."""
    if not data.startswith(b"\x7fELF"):
        return [(0, min(len(data), 1024)), (0, len(data))]

    listing = output_of("readelf", "-hlSW", path)
    is_core = "CORE (Core file)" in listing
    pattern = r"^ +NOTE +(\w+) \w+ \w+ (\w+)" if is_core else r"^ +\[ *\d+\] \S+ +(?!NOBITS)\w+ +\w+ (\w+) (\w+)"
    parts = [(int(offset, 16), int(size, 16)) for offset, size in re.findall(pattern, listing, re.M) if int(size, 16)]
    assert parts, f"{path}: readelf shows nothing to mutate"

    # A list of addresses beside a core says which memory to damage.
    if is_core and (wanted := Path(f"{path}.addresses")).exists():
        loads = [[int(field, 16) for field in row] for row in re.findall(r"^ +LOAD +(\w+) (\w+) \w+ (\w+)", listing, re.M)]
        return [(offset + address - start, min(160, start + size - address)) for address in map(int, wanted.read_text().split())
                for offset, start, size in loads if start <= address < start + size]

    if is_core:
        # The registers, the auxiliary vector and the list of files each start at such a name.
        notes = [(match.start() - 12, 400) for match in re.finditer(b"CORE\0", data)]
        headers = [(match.start(), 1024) for match in re.finditer(b"\x7fELF", data)]
        return parts + notes + headers

    table = int(re.search(r"Start of section headers: +(\d+)", listing)[1])
    return parts + [(16, 48), (64, 700), (table, len(data) - table)] * (len(parts) // 8 + 1)


def mutate_bytes(data, parts, generator):
    start, size = generator.choice(parts)
    width = generator.choice([1, 1, 2, 4, 8])
    at = (start + generator.randrange(size)) // width * width
    value = generator.choice([generator.choice(EXTREMES), generator.getrandbits(8 * width)])
    data[at : at + width] = value.to_bytes(8, "little")[:width]


def mutate_number(data, generator):
    numbers = [match.span() for match in re.finditer(rb"(?<=0x)[0-9a-f]+|\b[0-9a-f]{4,}\b", data)]
    if numbers:
        start, end = generator.choice(numbers)
        data[start:end] = b"%0*x" % (end - start, generator.choice(EXTREMES))


def mutant_of(sound, parts, generator):
    data = bytearray(sound)

    for _ in range(generator.choice([1, 2, 4, 16])):
        if b"\0" not in sound and generator.random() < 0.7:
            mutate_number(data, generator)
        else:
            mutate_bytes(data, parts, generator)

    return data[: generator.randrange(len(data))] if generator.random() < 0.05 else data


def fault_of(command, vaddrs, is_sound):
    try:
        result = subprocess.run(command, input=vaddrs, capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        return "hang"

    if is_sound:
        fine = result.returncode in (0, 1) and re.search(rb"\w", result.stdout)
    else:
        # Status 2 is also that of bad usage, whose message points to --help.
        refused = result.returncode == 2 and result.stderr and b" --help'" not in result.stderr
        fine = result.returncode in (0, 1) or refused

    if fine and b"please report" not in result.stderr:
        return None
    return f"status {result.returncode}\n{result.stderr[-3000:].decode(errors='replace')}"


def survives(commands, vaddrs, is_sound=False):
    for command in commands:
        if fault := fault_of(command, vaddrs, is_sound):
            print(f"{shlex.join(command)}, on {'the sound file' if is_sound else 'a mutant'}: {fault}")
            return False
    return True


def failures_of(path, count, lines):
    commands = [shlex.split(line.replace("{}", str(path))) for line in lines]
    sound = path.read_bytes()
    parts = parts_of(path, sound)
    starts = [int(line.split()[0], 16) for line in output_of("nm", "--defined-only", path).splitlines()]
    vaddrs = "".join(f"{start + step:x}\n" for start in starts for step in (0, 8, 40)).encode()
    failures = 0

    if not commands or not survives(commands, vaddrs, is_sound=True):
        sys.exit(f"{path}: the commands do not work even before it is mutated")

    for seed in range(count):
        mutant = mutant_of(sound, parts, random.Random(seed))
        path.write_bytes(mutant)

        if not survives(commands, vaddrs):
            Path(f"{path}.{seed}").write_bytes(mutant)
            print(f"kept as {path}.{seed}")
            failures += 1

    path.write_bytes(sound)
    return failures


def main(count, paths):
    lines = sys.stdin.read().splitlines()
    failures = sum(failures_of(Path(path), count, lines) for path in paths)

    print(f"{count * len(paths)} mutants, {failures} failed")
    return failures > 0


sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
