#!/usr/bin/env python3
"""Checks that elf-sym gives the chain of files and lines wherever llvm-symbolizer and gimli agree.

Usage: compare.py ELF-SYM GIMLI-PEER FILE ADDRESSES. Prints the counts, and the first differences
on standard error. Fails below 99.9%.
"""
import json
import os.path
import subprocess
import sys

Chain = list[tuple[str, int]]


def lines_of(command: list[str], addresses: str) -> list[str]:
    with open(addresses, "rb") as stream:
        result = subprocess.run(command, stdin=stream, stdout=subprocess.PIPE, check=False)
    return result.stdout.decode(errors="replace").splitlines()


def chain_of(places: list[tuple[str | None, int | None]]) -> Chain:
    chain = [(os.path.normpath(path or "??"), line or 0) for path, line in places]
    return [] if chain == [("??", 0)] else chain


def our_chains(program: str, file: str, addresses: str) -> list[Chain]:
    answers = lines_of([program, "--json", "-o", "source,line", "-e", file], addresses)
    return [chain_of([(frame["source"], frame["line"]) for frame in json.loads(answer)["frames"]])
            for answer in answers]


def llvm_chains(file: str, addresses: str) -> list[Chain]:
    command = ["llvm-symbolizer-19", "--output-style=JSON", "--functions=none", "-e", file]
    return [chain_of([(frame["FileName"], frame["Line"]) for frame in json.loads(answer)["Symbol"]])
            for answer in lines_of(command, addresses)]


def gimli_chains(program: str, file: str, addresses: str) -> list[Chain]:
    answers: list[list[str]] = []
    for line in lines_of([program, file], addresses):
        if line.startswith("0x"):
            answers.append([])
        else:
            answers[-1].append(line)

    locations = [[location.rpartition(":") for location in answer[1::2]] for answer in answers]
    return [chain_of([(path, int(line)) for path, _, line in answer]) for answer in locations]


def main(program: str, gimli: str, file: str, addresses: str) -> int:
    with open(addresses, encoding="ascii") as stream:
        rows = zip(stream.read().split(), our_chains(program, file, addresses),
                   llvm_chains(file, addresses), gimli_chains(gimli, file, addresses), strict=True)

    agreed = [(address, ours, llvm) for address, ours, llvm, other in rows if llvm == other]
    if not any(llvm for _, _, llvm in agreed):
        sys.exit(f"{addresses}: the peers agree on no line, so nothing is compared")

    different = [row for row in agreed if row[1] != row[2]]
    share = 100 - 100 * len(different) / len(agreed)

    for address, ours, theirs in different[:10]:
        print(f"{address}\n  ours:   {ours}\n  theirs: {theirs}", file=sys.stderr)
    print(f"{os.path.basename(addresses)}: the peers agree on {len(agreed)}, and we differ on {len(different)}")
    return 0 if share >= 99.9 else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:5]))
