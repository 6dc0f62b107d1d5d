"""Looks at restless processes with elf-stack -p, and counts what went wrong.

Usage: stress.py LOOKS, in a folder with restless, red.so and blue.so of testbins/scenes/restless.c.
"""

import collections
import json
import os
import signal
import subprocess
import sys
import time

TARGETS = [
    "epoll poll sigwait recv write",
    "fork epoll",
    "threads poll",
    "load load recv",
    "exec threads epoll poll",
    "exit threads epoll poll",
    "fork threads poll",
    "fork fork fork load poll",
    "pool threads poll",
    "ONE_THREAD fork poll",
]

# Only x86 can restart a call that begins just as the thread is stopped: see elf-stack(1).
if os.uname().machine == "x86_64":
    TARGETS += ["serve serve", "alarm load", "fork pool serve"]

TIMED = {"poll", "sigwait", "recv"}
WAIT_SECONDS = 0.15

# Each function's caller in the source, where that is not step_repeat.
CALLERS = {"inred": "red", "inblue": "blue", "red": "load", "blue": "load", "repeat": None, "child": None}

counts = collections.Counter()


def fault(kind, detail):
    counts[kind] += 1
    print(f"{kind}: {detail}", file=sys.stderr)


def check_thread(thread):
    names = [entry["symbol"][5:] for entry in thread["stack"] if (entry["symbol"] or "").startswith("step_")]

    counts["stacks"] += 1
    if not thread["complete"]:
        fault("incomplete stacks", [thread.get("error"), *(entry["symbol"] for entry in thread["stack"])])
    elif names:
        names.append(None)

    if any(CALLERS.get(callee, "repeat") != caller for callee, caller in zip(names, names[1:])):
        fault("wrong names", names)


def look(target, may_be_gone):
    command = ["elf-stack", "-p", str(target.pid), "--json", "--symbols-only"]
    counts["looks"] += 1

    # The thread of the first step, while the others run on.
    if "ONE_THREAD" in target.args:
        threads = os.listdir(f"/proc/{target.pid}/task")
        command += ["--thread", threads[min(1, len(threads) - 1)]]

    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    except subprocess.TimeoutExpired:
        fault("hangs", target.args)
        return

    # On a busy machine, a look may take longer than the time between two execs.
    is_gone = any(cause in result.stderr for cause in ("has exited", "no such process", "called exec each time"))
    counts["looks at a process that was gone"] += is_gone
    if result.returncode not in (0, 1) and not (may_be_gone and is_gone):
        fault("failed looks", result.stderr)
    for line in result.stdout.splitlines():
        check_thread(json.loads(line))


def start(steps):
    target = subprocess.Popen(["./restless", *steps], stdout=subprocess.PIPE, text=True)
    target.stdout.readline()
    return target


def ask_counts(target):
    target.send_signal(signal.SIGRTMIN + 1)
    words = target.stdout.readline().split()
    return [int(word) for word in words] if len(words) == 2 else fault("failed calls", [*words, *target.args])


def stress_lasting(steps, looks):
    target = start(steps)
    started = time.monotonic()
    sent = 0

    # For long enough that some timed wait must have ended.
    while target.poll() is None and (sent < looks or time.monotonic() < started + 4 * WAIT_SECONDS):
        look(target, False)
        target.send_signal(signal.SIGRTMIN)
        sent += 1

    answer = ask_counts(target)
    if answer and answer[0] != sent:
        fault("lost signals", f"{answer[0]} of {sent} arrived")
    if answer and TIMED & set(steps) and answer[1] == 0:
        fault("moved deadlines", steps)

    target.kill()
    target.communicate()
    return max(looks - sent, 0)


def stress_changing(steps, looks):
    target = start(steps)

    for _ in range(looks):
        look(target, True)
        if "exit" in steps or target.poll() is not None:
            said = target.communicate(timeout=60)[0]
            if target.returncode:
                fault("failed calls", [said, *steps])
            target = start(steps)

    target.kill()
    target.communicate()
    return 0


def main():
    for steps in (line.split() for line in TARGETS):
        looks = -(-int(sys.argv[1]) // len(TARGETS))
        while looks:
            looks = (stress_changing if steps[0] in ("exec", "exit") else stress_lasting)(steps, looks)

    faults = ["hangs", "failed looks", "failed calls", "lost signals", "moved deadlines", "wrong names"]
    print(", ".join(f"{counts[kind]} {kind}" for kind in ["looks", "looks at a process that was gone", "stacks", "incomplete stacks", *faults]))
    return any(counts[kind] for kind in faults)


sys.exit(main())
