"""Overwrites parts of the first thread's stack in an x86-64 core, and checks what elf-stack says.

Usage: smash.py COUNT CORE...
A stack whose return address was hit must not be complete, unless it is the sound core's.
"""

import json
import random
import struct
import subprocess
import sys

PT_LOAD, PT_NOTE = 1, 4
RSP_IN_FIRST_NOTE = 20 + 112 + 19 * 8
LONGEST_STACK = 1 << 16


def first_stack(path):
    result = subprocess.run(["elf-stack", "--core", path, "--json", "--symbols-only"],
                            capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode in (0, 1), result.stderr
    thread = json.loads(result.stdout.splitlines()[0])
    return thread["complete"], [int(entry["address"], 16) for entry in thread["stack"]]


def stack_in_file(core):
    table, = struct.unpack_from("<Q", core, 32)
    count, = struct.unpack_from("<H", core, 56)
    segments = [struct.unpack_from("<IIQQQQ", core, table + 56 * i) for i in range(count)]
    notes = next(offset for kind, _, offset, *_ in segments if kind == PT_NOTE)
    sp, = struct.unpack_from("<Q", core, notes + RSP_IN_FIRST_NOTE)

    for kind, _, offset, vaddr, _, size in segments:
        if kind == PT_LOAD and vaddr <= sp < vaddr + size:
            return offset + sp - vaddr, offset + min(size, sp - vaddr + LONGEST_STACK)
    raise LookupError("the stack is not in the core")


def return_slots(core, start, end, addresses):
    slots = []
    for address in addresses[1:]:
        slot = core.find(struct.pack("<Q", address), slots[-1] + 8 if slots else start, end)
        slots += [slot] if slot >= 0 else []
    return slots


def smash(path, count, chance, totals):
    with open(path, "rb") as file:
        core = file.read()
    is_complete, sound = first_stack(path)
    start, end = stack_in_file(core)
    slots = return_slots(core, start, end, sound)
    assert is_complete and slots

    with open("smashed.core", "wb", buffering=0) as copy:
        copy.write(core)

        for _ in range(count):
            size = chance.randint(1, chance.choice([8, 64, 512, 4096]))
            first = max(chance.choice(slots) - chance.randint(-7, size + 32), start)
            size = min(size, end - first)
            damage = chance.choice([bytes(size), chance.randbytes(1) * size, chance.randbytes(size)])
            damaged = core[start:first] + damage + core[first + size:end]

            copy.seek(start)
            copy.write(damaged)
            was_hit = any(damaged[slot - start:][:8] != core[slot:slot + 8] for slot in slots)
            is_complete, addresses = first_stack("smashed.core")

            totals["cores"] += 1
            totals["hit a return address"] += was_hit
            if was_hit and is_complete and addresses != sound:
                totals["complete but wrong"] += 1
                print(f"{path}: {damage[:16].hex()} ({size} bytes) at offset {first}", file=sys.stderr)


def main():
    totals = {"cores": 0, "hit a return address": 0, "complete but wrong": 0}
    chance = random.Random(1)

    for path in sys.argv[2:]:
        smash(path, -(-int(sys.argv[1]) // len(sys.argv[2:])), chance, totals)
    print(", ".join(f"{count} {what}" for what, count in totals.items()))
    return totals["complete but wrong"] > 0 or totals["hit a return address"] == 0


sys.exit(main())
