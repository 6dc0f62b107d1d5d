#!/usr/bin/env python3
"""Compares `elf-sym --sites` with the locations of gdb's `break`, on functions and lines at random.

Usage: gdb_sites.py FILE ADDRESSES COUNT. They are drawn from the frames at those addresses. gdb
skips prologues and takes no heed of entry_pc, so places are compared by the copy that they are in.
The status is 1 when gdb has a location that we lack for no known reason.
"""
import collections
import functools
import json
import random
import re
import statistics
import subprocess
import sys

FILE, ADDRESSES, COUNT = sys.argv[1], sys.argv[2], int(sys.argv[3])

GDB_SCRIPT = """
import json
found = {}
for spec in json.load(open("specs.json")):
    try:
        point = gdb.Breakpoint(("" if spec.split(":")[-1].isdigit() else "-qualified ") + spec)
        found[spec] = [(place.address, (place.source or (0, 0))[1]) for place in point.locations]
        point.delete()
    except gdb.error:
        found[spec] = []
json.dump(found, open("gdb.json", "w"))
"""


def elf_sym(arguments, inputs):
    done = subprocess.run(["elf-sym", "-e", FILE, "--json", *arguments], input="\n".join(inputs),
                          capture_output=True, text=True, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def draw_specs():
    with open(ADDRESSES, encoding="ascii") as addresses:
        records = elf_sym(["--short-names"], addresses.read().split()[:20000])
    frames = [frame for record in records for frame in record["frames"] if frame["line"]]

    # gdb 13 finds no template without its arguments, unless it is the last part of the name.
    whole = elf_sym([], [record["vaddr"] for record in records])
    plain = {re.sub(r"\(.*", "", frame["function"] or "") for record in whole for frame in record["frames"]}
    functions = {frame["function"] for frame in frames} & plain
    lines = {"/".join(frame["source"].split("/")[-2:]) + f":{frame['line']}" for frame in frames}

    random.seed(1)
    return (random.sample(sorted(name for name in functions if re.fullmatch(r"[\w:~]+", name)), COUNT),
            random.sample(sorted(lines), COUNT))


def ask_gdb(specs):
    with open("specs.json", "w", encoding="utf-8") as out:
        json.dump(specs, out)
    with open("locations.py", "w", encoding="utf-8") as out:
        out.write(GDB_SCRIPT)
    subprocess.run(["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", FILE, "-x", "locations.py"],
                   capture_output=True, check=True)
    with open("gdb.json", encoding="utf-8") as found:
        return json.load(found)


def holder(record):
    """The function out of line: a cold part belongs to it."""
    return re.sub(r"\.cold(\.\d+)?$", "", record["symbol"] or "")


@functools.cache
def cold_parts():
    """By the address of each function, the names that its cold part may have, going by nm.

    A constructor has two symbols, and its cold part is named after only one.
    """
    parts = collections.defaultdict(set)
    listing = subprocess.run(["nm", "--defined-only", FILE], capture_output=True, text=True, check=True)
    for line in listing.stdout.splitlines():
        address, _, name = line.split(maxsplit=2)
        parts[int(address, 16)].add(name + ".cold")
    return parts


def is_moved_to_entry(record, sites):
    """To skip a prologue, gdb raises any lower address to its end. A cold part lies lower."""
    address = int(record["vaddr"], 16)
    return any(site["symbol"] in cold_parts()[address] and int(site["vaddr"], 16) < address for site in sites)


def chosen_line(locations):
    """gdb picks one line, but may show a location by that of other code at its address."""
    return statistics.mode(line for _, line in locations)


def judge(spec, record, line, sites):
    """Why gdb's location is, or is not, among our sites."""
    beside = [site for site in sites if holder(site) == holder(record)]

    if any(site["vaddr"] == record["vaddr"] for site in sites):
        return "the same address"
    if spec.split(":")[-1].isdigit():
        if sites and sites[0]["frames"][0]["line"] < line:
            return "left out: gdb passed over a line that has a statement, to a later one"
        if is_moved_to_entry(record, sites):
            return "in a cold part, from which gdb moved it to the function's entry"
        return "another row of that line in the same function" if beside else "MISSED"
    if any(site["kind"] in ("entry", "clone") for site in beside) and "cold" not in record["symbol"]:
        return "the same function, before its prologue"
    if any(site["kind"] == "inlined" for site in beside):
        return "inlined in the same function, at its entry_pc"
    if "cold" in (record["symbol"] or ""):
        return "left out: a cold part"
    if (record["symbol"] or "").endswith("@plt"):
        return "left out: a PLT stub"
    return "MISSED"


def compare(title, specs, theirs):
    ours = collections.defaultdict(list)
    for site in elf_sym(["--sites", "--no-demangle"], specs):
        if "error" not in site:
            ours[site["input"]].append(site)

    verdicts = collections.Counter()
    lines = {spec: chosen_line(theirs[spec]) for spec in specs if theirs[spec]}
    locations = [(spec, hex(address), lines[spec]) for spec in specs for address, _ in theirs[spec]]
    records = elf_sym(["--no-demangle"], [address for _, address, _ in locations])

    for (spec, address, line), record in zip(locations, records, strict=True):
        verdict = judge(spec, record, line, ours[spec])
        verdicts[verdict] += 1
        if verdict == "MISSED":
            print(f"missed: {spec} at {address}", file=sys.stderr)

    print(f"{len(specs)} {title}: we have {sum(map(len, ours.values()))} sites, and none for "
          f"{sum(not ours[spec] for spec in specs)}; gdb has {sum(verdicts.values())}, and none for "
          f"{sum(not theirs[spec] for spec in specs)}")
    for verdict, count in verdicts.most_common():
        print(f"  {count} {verdict}")
    return verdicts["the same address"] > 0 and verdicts["MISSED"] == 0


def main():
    functions, lines = draw_specs()
    theirs = ask_gdb(functions + lines)
    results = [compare("functions", functions, theirs), compare("lines", lines, theirs)]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
