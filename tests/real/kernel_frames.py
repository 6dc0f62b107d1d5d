#!/usr/bin/env python3
"""Prints the address of each function in a kallsyms, and the function as the kernel would print it.

Usage: kernel_frames.py KALLSYMS. A module's last function runs to the end of its page.
"""
import bisect
import sys
from collections import defaultdict

PAGE_SIZE = 4096


def main(path: str) -> None:
    owners: dict[str, list[tuple[int, str, str]]] = defaultdict(list)

    with open(path, encoding="ascii") as stream:
        for address, kind, name, *module in map(str.split, stream):
            if not name.startswith("$"):
                owners["".join(module)].append((int(address, 16), kind, name))

    for module, symbols in owners.items():
        starts = sorted(address for address, kind, _ in symbols if not module or kind in "tT")
        starts.append((starts[-1] // PAGE_SIZE + 1) * PAGE_SIZE)

        for address, kind, name in symbols:
            if kind in "tTW" and "@" not in name and not name.startswith("_einittext"):
                size = starts[bisect.bisect_right(starts, address)] - address
                print(f"{address:#x}\t{name}+0x0/{size:#x} {module}".rstrip())


if __name__ == "__main__":
    main(sys.argv[1])
