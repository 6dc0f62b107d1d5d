#!/usr/bin/env python3
"""Compares elf-prof's stacks with those that perf walks to the end. Usage: perf_stacks.py RECORDING"""
import collections
import json
import os
import re
import subprocess
import sys

OUTERMOST = re.compile(r"_start|_dl_start_user|_*(GI_+)?clone3?")


def lines_of(*command):
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True).stdout


def theirs():
    """perf gives a user frame's offset, less one for a return address, and stops at 127 frames."""
    text = lines_of(os.environ.get("PERF", "perf"), "script", "-i", sys.argv[1], "--no-inline", "--ns", "--max-stack", "2000",
                    "-F", "tid,time,ip,sym").read()
    for block in text.split("\n\n"):
        rows = [row.split() for row in block.strip().splitlines()]
        if len(rows) > 1:
            yield (int(rows[0][0]), int(re.sub(r"\D", "", rows[0][1]))), [int(row[0], 16) for row in rows[1:]], rows[-1][-1]


def agrees(frame, number):
    return any(frame[key] and int(frame[key], 16) - number in (0, 1) for key in ("offset", "address"))


def skips_in_loader(stack, numbers):
    """perf 6.1 misses the loader's rules, and follows a register that only some of its functions set."""
    rest = list(numbers)
    for frame in stack:
        if rest and agrees(frame, rest[0]):
            rest.pop(0)
    return not rest and "/ld-linux" in stack[-1]["path"]


ours = {}
for line in lines_of("elf-prof", "--json", "--symbols-only", sys.argv[1]):
    sample = json.loads(line)
    ours[sample["thread"], sample["time"]] = sample

tally = collections.Counter()
for key, numbers, outermost in theirs():
    sample = ours[key]
    if not OUTERMOST.fullmatch(outermost):
        tally["whole only in ours" if sample["complete"] else "whole in neither"] += 1
    elif len(numbers) == len(sample["stack"]) and all(map(agrees, sample["stack"], numbers)):
        tally["same"] += 1
    elif skips_in_loader(sample["stack"], numbers):
        tally["perf skips a frame of the loader"] += 1
    else:
        tally["different"] += 1
        print(key, sample["complete"], len(numbers), [frame["symbol"] for frame in sample["stack"]], file=sys.stderr)

print(dict(tally))
sys.exit(tally["same"] < 1000 or tally["different"] * 99 > tally["same"])
