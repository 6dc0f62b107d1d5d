#!/usr/bin/env python3
"""Checks that elf-sym gives the frames that llvm-symbolizer and GNU addr2line agree on.

Usage: peers.py FILE COUNT [TWIN]. Asks for the start of each function and for vaddrs inside them,
at most COUNT in all. The peers read TWIN, which is the same code with DWARF that they can read.
The peers may name the outermost frame by its symbol, as main.cold, which for us is another column.
They leave out the class of an inlined function that has no linkage name, where we add it.
Prints how many answers the peers agree on and how many of ours differ, and fails if any does.
"""
import json
import os.path
import random
import re
import subprocess
import sys

Frames = list[tuple[str, str, int]]


def lines_of(command: list[str], vaddrs: list[str]) -> list[str]:
    result = subprocess.run(command, input="\n".join(vaddrs) + "\n", capture_output=True, text=True, check=False)
    return result.stdout.splitlines()


def frame(function: str | None, path: str | None, line: int | None) -> tuple[str, str, int]:
    return function or "??", os.path.normpath(path or "??") if line else "??", line or 0


def choose_vaddrs(file: str, count: int) -> list[str]:
    rows = [row for row in map(str.split, lines_of(["readelf", "-sW", file], []))
            if len(row) >= 8 and row[3] == "FUNC" and row[6] != "UND"]
    vaddrs = sorted({int(row[1], 16) + distance for row in rows for distance in range(0, int(row[2], 0), 3)})
    return [hex(vaddr) for vaddr in sorted(random.Random(1).sample(vaddrs, min(count, len(vaddrs))))]


def our_frames(file: str, vaddrs: list[str]) -> list[tuple[Frames, str]]:
    answers = map(json.loads, lines_of(["elf-sym", "--json", "--no-demangle", "-e", file], vaddrs))
    return [([frame(each["function"], each["source"], each["line"]) for each in answer["frames"]]
             or [frame(answer["symbol"], None, None)], answer["symbol"]) for answer in answers]


def is_same(ours: Frames, symbol: str, theirs: Frames) -> bool:
    if len(ours) != len(theirs):
        return False

    ours = [(bare if name.endswith(f"::{bare}") else name, path, line)
            for (name, path, line), (bare, _, _) in zip(ours[:-1], theirs)] + ours[-1:]
    function, path, line = ours[-1]
    is_part = symbol in (f"{function}.cold", f"{function}.abi0")
    return ours == theirs or (is_part and [*ours[:-1], (symbol, path, line)] == theirs)


def llvm_frames(file: str, vaddrs: list[str]) -> list[Frames]:
    command = ["llvm-symbolizer-19", "--output-style=JSON", "--no-demangle", "-e", file]
    return [[frame(each["FunctionName"], each["FileName"], each["Line"]) for each in json.loads(answer)["Symbol"]]
            for answer in lines_of(command, vaddrs)]


def gnu_frames(file: str, vaddrs: list[str]) -> list[Frames]:
    answers: list[Frames] = []
    lines = iter(lines_of(["x86_64-linux-gnu-addr2line", "-afi", "-e", file], vaddrs))

    for line in lines:
        if line.startswith("0x"):
            answers.append([])
        else:
            path, _, number = re.sub(r" \(discriminator \d+\)$", "", next(lines)).rpartition(":")
            answers[-1].append(frame(line, path, int(number) if number.isdigit() else 0))
    return answers


def main(file: str, count: str, twin: str | None = None) -> int:
    vaddrs = choose_vaddrs(twin or file, int(count))
    rows = zip(vaddrs, our_frames(file, vaddrs), llvm_frames(twin or file, vaddrs),
               gnu_frames(twin or file, vaddrs), strict=True)
    agreed = [(vaddr, ours, llvm) for vaddr, ours, llvm, gnu in rows if llvm == gnu]
    different = [row for row in agreed if not is_same(*row[1], row[2])]

    if not any(theirs[0][2] for _, _, theirs in agreed):
        sys.exit(f"{file}: the peers agree on no line, so nothing is compared")

    for vaddr, ours, theirs in different[::1 + len(different) // 4]:
        print(f"{vaddr}\n  ours:   {ours}\n  theirs: {theirs}", file=sys.stderr)
    print(len(agreed), len(different))
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:4]))
