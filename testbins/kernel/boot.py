#!/usr/bin/env python3
"""Plays the part of the made-up kernel: writes its /proc and /sys, and the log of its panic.

Usage: boot.py BUILD-DIR SLIDE ROOT. It knows the files only through LLVM's tools.
"""
import re
import subprocess
import sys
from pathlib import Path

RELEASE = "6.1.0-test"
MODULE_AREA = 0xffffffffc0000000

# Sections lie apart and out of order, and `other` has taken the place of demo_net's .init.text.
MODULES = {
    "demo-net": {".text": 0x1000, ".exit.text": 0x1800, ".data": 0x900000, ".init.text": 0x5000},
    "other": {".text": 0x5000, ".exit.text": 0x5800, ".data": 0x6000, ".init.text": 0x9000},
}
GENERATED = [(0x20000, "bpf_prog_6deef7357e7b4530_filter", "bpf"),
             (0x20100, "bpf_trampoline_6442453466", "bpf"),
             (0x80000, "ftrace_trampoline", "__builtin__ftrace")]

Symbol = tuple[int, str, str, str]  # address, type, name, module


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def write(path: Path, contents: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def copy_section(file: Path, section: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    run("llvm-objcopy-19", f"--dump-section={section}={target}", file, "/dev/null")


def core_symbols(build: Path, slide: int) -> list[Symbol]:
    rows = [line.split() for line in (build / "System.map").read_text().splitlines()]
    return [(int(value, 16) + slide, kind, name, "") if value.startswith("ffff")
            else (int(value, 16), "A", name, "") for value, kind, name in rows]


def load_module(file: Path, root: Path) -> list[Symbol]:
    name = file.stem.replace("-", "_")
    starts = {section: MODULE_AREA + offset for section, offset in MODULES[file.stem].items()}

    for section, start in starts.items():
        write(root / f"sys/module/{name}/sections/{section}", f"{start:#018x}\n")
    copy_section(file, ".note.gnu.build-id", root / f"sys/module/{name}/notes/.note.gnu.build-id")

    rows = re.findall(r"(?m)^(\w+) .* ([FO]) (\S+)\t\w+ (\S+)$", run("llvm-objdump-19", "-t", file))
    return [(starts[section] + int(value, 16), "t" if kind == "F" else "d", symbol, name)
            for value, kind, section, symbol in rows if section in starts and section != ".init.text"]


def return_offset(file: Path, function: str) -> int:
    """How far into the function its first call returns."""
    listing = run("llvm-objdump-19", f"--disassemble-symbols={function}", file)
    rows = re.findall(r"(?m)^ *(\w+): ([^\t]+)\t(\w+)", listing)
    address, code, _ = next(row for row in rows if row[2] in ("callq", "bl"))
    return int(address, 16) + len(code.replace(" ", "")) // 2 - int(rows[0][0], 16)


def spell(symbols: list[Symbol], address: int, looked_up: int) -> str:
    start, _, name, module = max(symbol for symbol in symbols if symbol[0] <= looked_up)
    end = min(symbol[0] for symbol in symbols if symbol[0] > start)
    return f"{name}+{address - start:#x}/{end - start:#x}" + (f" [{module}]" if module else "")


def panic_log(build: Path, symbols: list[Symbol], slide: int) -> str:
    start = {name: address for address, _, name, _ in symbols}
    is_arm64 = start["_stext"] != start["_text"]
    calls = [("vmlinux", "panic"), ("vmlinux", "handle_crash"), ("vmlinux", "write_trigger"),
             ("demo-net.ko", "demo_xmit")]
    returns = [start[name] + return_offset(build / file, name) for file, name in calls]
    counter = spell(symbols, start["report"], start["report"])

    # x86 names a return address by the byte before it, and arm64 does not.
    trace = [" " + spell(symbols, address, address - (not is_arm64)) for address in returns]
    if is_arm64:
        body = [f"pc : {counter}", f"lr :{trace[0]}", "Call trace:", f" {counter}", *trace]
    else:
        body = [f"RIP: 0010:{counter}", "Call Trace:", " <TASK>", *trace, "RIP: 0033:0x47b7a0", " </TASK>"]

    lines = [f"CPU: 0 PID: 1 Comm: init Not tainted {RELEASE} #1", *body, f" [<{returns[2]:x}>]",
             f"Kernel Offset: {slide:#x} from {start['_text'] - slide:#x}"]
    return "".join(f"[    2.{number:06}] {line}\n" for number, line in enumerate(lines))


def main(build: Path, slide: int, root: Path) -> None:
    symbols = core_symbols(build, slide)
    listed = ""

    for file, sections in MODULES.items():
        symbols += load_module(build / f"{file}.ko", root)
        listed += f"{file.replace('-', '_')} 12288 0 - Live {MODULE_AREA + sections['.text']:#x}\n"
    symbols += [(MODULE_AREA + offset, "t", name, module) for offset, name, module in GENERATED]

    write(root / "proc/kallsyms", "".join(
        f"{address:016x} {kind} {name}" + (f"\t[{module}]\n" if module else "\n")
        for address, kind, name, module in symbols))
    write(root / "proc/modules", listed)
    write(root / "proc/version", f"Linux version {RELEASE} (tests) #1 SMP\n")
    write(root / "proc/sys/kernel/osrelease", f"{RELEASE}\n")
    write(root / "sys/kernel/btf/vmlinux", (build / "btf").read_bytes())
    copy_section(build / "vmlinux", ".notes", root / "sys/kernel/notes")
    write(root / "panic.log", panic_log(build, symbols, slide))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2], 16), Path(sys.argv[3]))
