#!/usr/bin/env python3
"""Prints one real stack in each form, and checks that no wrong line comes of it.

Usage: forms.py PROGRAM SOURCE SEED [OTHER_BUILD...]

PROGRAM is stack.c, built. With that file every frame must get its line. With another build, or with
the numbers shifted, none may get any: every stack here holds evidence enough to tell.
"""

import json
import random
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from typing import Callable


@dataclass
class Frame:
    address: int
    bias: int
    first_page: int
    offset: int
    symbol: str
    symbol_offset: int
    path: str

    @property
    def vaddr(self) -> int:
        return self.address - self.bias

    @property
    def relative(self) -> int:
        return self.address - self.first_page

    @property
    def name(self) -> str:
        return self.path.rsplit("/", 1)[-1]


Form = tuple[str, Callable[[int, Frame], str], str]

# What comes first, each frame, and what comes last. {maps} is the mapping of the program's code.
FORMS: dict[str, Form] = {
    "glibc": ("", lambda n, f: f"{f.path}(+{f.vaddr:#x})[{f.address:#x}]", ""),
    "glibc, named": ("", lambda n, f: f"{f.path}({f.symbol}+{f.symbol_offset:#x}) [{f.address:#x}]", ""),
    "title": ("", lambda n, f: f"db: alice [local] idle(+{f.vaddr:#x}) [{f.address:#x}]", ""),
    "sanitizer": ("", lambda n, f: f"    #{n} {f.address - 1:#x}  ({f.path}+{f.vaddr - 1:#x})", ""),
    "llvm": ("", lambda n, f: f" #{n} {f.address:#018x} ({f.path}+{f.vaddr:#x})", ""),
    "llvm dump": ("", lambda n, f: f"{n}  {f.name} {f.address:#018x}", ""),
    "tombstone": ("", lambda n, f: f"  #{n:02} pc {f.vaddr - 1:016x}  {f.path}", ""),
    "systemd": ("", lambda n, f: f"#{n}  {f.address:#018x} n/a ({f.path} (deleted) + {f.relative:#x})", ""),
    "eu-stack": ("", lambda n, f: f"#{n}  {f.address:#018x} {f.symbol}", ""),
    "gdb": ("", lambda n, f: f"#{n}  \033[34m{f.address:#018x}\033[m in \033[33m??\033[m ()", ""),
    "glog": ("", lambda n, f: f"    @     {f.address:#x}  (unknown)", ""),
    "glog 0.7": ("", lambda n, f: f"    @     {f.address:#x}  ({f.path}+{f.vaddr - 1:#x})", ""),
    "abseil": ("", lambda n, f: f"    @     {f.address:#x}         32  {f.symbol}", ""),
    "boost": ("", lambda n, f: f"{n:2}# 0x{f.address:016X} in {f.path}", ""),
    "boost 1.86": ("", lambda n, f: f"{n:2}# 0x{f.relative:016X} in {f.path}", ""),
    "envoy": (
        "[critical][backtrace] Address mapping: {range} {path}\n",
        lambda n, f: f"[critical][backtrace] [./source/server/backtrace.h:121] #{n}: [{f.address:#x}]",
        "",
    ),
    "pytorch": ("", lambda n, f: f"frame #{n}: <unknown function> + {f.relative:#x} ({f.address:#x} in {f.path})", ""),
    "pytorch, named": ("", lambda n, f: f"frame #{n}: {f.symbol} + {f.symbol_offset:#x} ({f.address:#x} in {f.path})", ""),
    "hotspot": ("", lambda n, f: f"C  [{f.name}+{f.relative:#x}]", "Dynamic libraries:\n{maps}"),
    "seastar": ("Backtrace:\n", lambda n, f: f"  {f.vaddr - 1:#x}", ""),
    "seastar, one line": ("oversized allocation, at:", lambda n, f: f" {f.vaddr - 1:#x}\b", ""),
    "seastar, library": ("", lambda n, f: f"  {f.path}+{f.vaddr - 1:#x}", ""),
    "rust": ("stack backtrace:\n", lambda n, f: f"{n:4}:     {f.address:#x} - <unknown>", ""),
    "valgrind": ("", lambda n, f: f"==7==    by 0x{f.address - 1:X}: ??? (in {f.path})", ""),
    "jemalloc": ("heap_v2/1\n@", lambda n, f: f" {f.address:#x}\b", "\nMAPPED_LIBRARIES:\n{maps}"),
    "perf 6.1": ("\t 10 [unknown] (/none)\n", lambda n, f: f"\t{f.offset:16x} [unknown] ({f.path})", ""),
    "perf 6.12": ("\t7f0000000010 [unknown] (/none)\n", lambda n, f: f"\t{f.address:16x} [unknown] ({f.path})", ""),
    "perf, named": ("\t0 [unknown] ([unknown])\n", lambda n, f: f"\t{f.address:16x} {f.symbol}+{f.symbol_offset:#x} ({f.path})", ""),
    "perf +dsoff": ("\t0 [unknown] ([unknown])\n", lambda n, f: f"\t{f.address:16x} [unknown] ({f.path}+{f.offset:#x})", ""),
    "bpftrace": ("@[\n    write+16\n", lambda n, f: f"    {f.symbol}+{f.symbol_offset}", "]: 1"),
    "bpftrace, perf": ("@[\n\t10 0x10 ([unknown])\n", lambda n, f: f"\t{f.address:x} {f.address:#x} ([unknown])", "]: 1"),
    "bpftrace, raw": ("@[\n    0x10\n", lambda n, f: f"    {f.address:#x}", "]: 1"),
    "bcc": ("    write+0x10 [none.so]\n", lambda n, f: f"    {f.symbol}+{f.symbol_offset:#x} [{f.name}]", ""),
}  # fmt: skip


def write_log(form: Form, frames: list[Frame], maps: str) -> str:
    head, frame, tail = form
    body = "".join(frame(n, f) + "\n" for n, f in enumerate(frames, 1)).replace("\b\n", "")
    facts = {"maps": maps, "range": maps.split()[0], "path": frames[0].path}
    return head.format(**facts) + body + tail.format(**facts) + "\n"


def lines_given(program: str, logs: list[str]) -> list[list[int]]:
    """The lines of stack.c that come of each log."""
    names = [f"{number}.log" for number in range(len(logs))]
    for name, log in zip(names, logs):
        with open(name, "w", encoding="utf-8") as file:
            file.write(log + "end of log\n")

    command = ["elf-sym", "--filter", "-e", program, *names]
    output = subprocess.run(command, capture_output=True, text=True, check=False)
    assert output.returncode in (0, 1), output.stderr
    parts = output.stdout.split("end of log\n")[:-1]
    assert len(parts) == len(logs)

    # A list of raw addresses gets only names.
    return [
        [int(line) for line in re.findall(r"stack\.c:(\d+)", part)]
        or [LINES[name] for name in re.findall(r"^    (step_\d+)$", part, re.M)]
        for part in parts
    ]


def shifted(frame: Frame, distance: int) -> Frame:
    return replace(
        frame,
        address=frame.address + distance,
        offset=frame.offset + distance,
        symbol_offset=abs(frame.symbol_offset + distance),
    )


def main() -> int:
    program, source, seed, *others = sys.argv[1:]
    chance = random.Random(int(seed))
    *records, maps = subprocess.check_output([program], text=True).splitlines()
    frames = [Frame(**json.loads(record), path=program) for record in records]
    failures = []

    with open(source, encoding="utf-8") as file:
        for number, line in enumerate(file, 1):
            LINES.update((name, number) for name in re.findall(r"@(step_\d+)", line))

    truth = [LINES[frame.symbol] for frame in frames]
    logs = [write_log(form, frames, maps) for form in FORMS.values()]
    trials = [("the right build", lines_given(program, logs), truth)]
    trials += [(other, lines_given(other, logs), []) for other in others]

    for distance in chance.sample([*range(-200, -1), *range(2, 200)], 8):
        moved = [shifted(frame, distance) for frame in frames]
        logs = [write_log(form, moved, maps) for form in FORMS.values()]
        trials.append((f"shifted by {distance}", lines_given(program, logs), []))

    for trial, results, expected in trials:
        failures += [f"{form}, {trial}: {got}" for form, got in zip(FORMS, results) if got != expected]

    print("\n".join(failures) or f"{len(FORMS)} forms, {len(trials)} trials")
    return bool(failures)


LINES: dict[str, int] = {}

if __name__ == "__main__":
    sys.exit(main())
