#!/usr/bin/env python3
"""Checks that each symbol has the share that perf report gives it, within 0.1 points, for each event.

Usage: perf_shares.py RECORDING. It prints the largest difference. Aliases have different names in
the two, so a symbol is known by the addresses that perf script gives it.
"""
import collections
import json
import re
import subprocess
import sys


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True).stdout


def perf_shares(path):
    """By event, and then by symbol."""
    shares = {}
    for line in run("perf", "report", "-i", path, "--stdio", "--no-children", "--no-group", "-g", "none",
                    "--no-demangle", "--sort", "sym").splitlines():
        if heading := re.match(r"# Samples: \S+ +of events? '(.*)'", line):
            rows = shares.setdefault(heading[1], collections.Counter())
        elif row := re.match(r" *([\d.]+)% +\[.\] (\S+)", line):
            rows[row[2]] += float(row[1])
    return shares


def perf_symbols(path):
    rows = (line.split() for line in run("perf", "script", "-i", path, "-G", "--no-demangle", "-F", "ip,sym").splitlines())
    return {int(row[0], 16): row[1] for row in rows if len(row) > 1}


def own_shares(path, event, symbols):
    options = ["elf-prof", "--symbols-only", "--no-demangle", "--event", event, path]
    alias = {}
    for line in run(*options, "--json").splitlines():
        leaf = json.loads(line)["stack"][0]
        alias[leaf["symbol"]] = symbols.get(int(leaf["address"], 16))

    weights = collections.Counter()
    for line in run(*options, "--folded", "--full-names").splitlines():
        stack, weight = line.rsplit(" ", 1)
        weights[alias.get(stack.split(";")[-1])] += int(weight)
    return {name: 100 * weight / sum(weights.values()) for name, weight in weights.items()}


def main(path):
    symbols = perf_symbols(path)
    events = perf_shares(path)
    assert events

    for event, theirs in events.items():
        ours = own_shares(path, event, symbols)
        differences = [(abs(share - ours.get(name, 0)), name) for name, share in theirs.items() if not name.startswith("0x")]
        print(f"{event}: {len(differences)} rows, the largest difference {max(differences)[0]:.3f} points")
        assert max(differences)[0] < 0.1, max(differences)


main(sys.argv[1])
