#!/usr/bin/env python3
"""Holds `elf-stack --json` on a dump against what the kernel itself printed before and as it crashed.

Usage: elf-stack --json VMCORE | dump_stacks.py FOLDER [--lines]
"""
import json
import re
import sys
from pathlib import Path

FRAME = re.compile(r"(?:\]|RIP: 0010:) *([\w.]+)\+(0x[0-9a-f]+)/0x[0-9a-f]+(?: \[(\w+))?")
# Without kallsyms in the dump, nothing says which of a function's names the kernel prints.
ALIASES = {"asm_call_irq_on_stack": "asm_call_on_stack", "asm_call_sysvec_on_stack": "asm_call_on_stack"}
folder = Path(sys.argv[1])
tasks = [json.loads(line) for line in sys.stdin]
faults = []


def kernel_frames(text):
    return [found.groups() for line in text.splitlines() if " ? " not in line and (found := FRAME.search(line))]


def is_same(ours, theirs):
    """arm64 prints a call that ends a function as the start of the next."""
    name, offset, module = theirs
    name = ALIASES.get(name, name)
    if offset == "0x0" and ours["symbol"] != name:
        return int(ours["symbol_offset"], 16) > 0
    path = "[bpf]" if name.startswith("bpf_trampoline") else f"[{module or 'kernel'}]"
    return (ours["symbol"], ours["symbol_offset"], ours["path"]) == (name, offset, path)


def ends_with(task, theirs):
    """The kernel leaves out the scheduler's own functions, and only those."""
    rest = list(theirs)
    for frame in reversed(task["stack"]):
        if rest and is_same(frame, rest[-1]):
            rest.pop()
        elif rest and frame["method"] != "call" and not IN_SCHEDULER.search(frame["symbol"] or ""):
            return False
    return not rest


IN_SCHEDULER = re.compile(r"sched|wait|sleep|lock|^bpf_|trampoline")
by_pid = {task["thread"]: task for task in tasks[1:]}
compared = moved = 0

for block in (folder / "tasks").read_text().split("TASK ")[1:]:
    pid, name = block.splitlines()[0].split(maxsplit=1)
    task, theirs = by_pid.get(int(pid)), kernel_frames(block)

    # A kernel thread may have woken since, and a short-lived process may have gone.
    if not task or not theirs or task["state"] == "R":
        moved += 1
    elif ends_with(task, theirs):
        compared += 1
    elif name.startswith(("kworker", "rcu_")):
        moved += 1
    else:
        faults.append(f"task {pid}: {theirs} is not in {[(f['symbol'], f['symbol_offset']) for f in task['stack']]}")

if compared < 50 or moved > 6:
    faults.append(f"only {compared} tasks were compared, and {moved} had moved")
faults += [f"task {task['thread']}: {task.get('error')}" for task in tasks if "error" in task]
faults += [f"task {task['thread']} is not complete" for task in tasks if not task["complete"] and task["state"] != "R"]

# The trace was printed from further inside panic() than the dump was taken.
log = (folder / "panic.log").read_text().split("end Kernel panic")[0]
trace = kernel_frames(re.split("Call [Tt]race:", log, maxsplit=1)[1].split("Call Trace:")[0].split("end trace")[0].split("Modules linked")[0])
trace = trace[max((i for i, frame in enumerate(trace) if frame[0] == "panic"), default=-1) + 1 :]
first = tasks[0]
cpu, pid = map(int, re.search(r"CPU: (\d+) .*PID: (\d+)", log).groups())

if not trace or not ends_with(first, trace):
    faults.append(f"the panic's trace, {trace}, is not in {[frame['symbol'] for frame in first['stack']]}")
if (first["cpu"], first["thread"], first["cause"]) != (cpu, pid, "panic") or not all(
    part in log for part in first["cause_text"].split("; ")
):
    faults.append(f"the first task is {first['thread']}, with {first['cause_text']}")

for frame in (frame for task in tasks for frame in task["stack"]):
    has_line = any(place.get("line") for place in frame["frames"])
    if "--lines" in sys.argv and not has_line and frame["path"] != "[bpf]" and not frame["path"].startswith("[__builtin"):
        faults.append(f"{frame['symbol']} has no line")

print(f"{len(tasks)} tasks; {compared} sleeping ones and the panic's {len(trace)} frames compared; {moved} had moved")
sys.exit("\n".join(sorted(set(faults))) or None)
