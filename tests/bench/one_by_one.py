#!/usr/bin/env python3
"""Sends a command one address at a time, as perf does, and times each reply.

Usage: one_by_one.py LIST COUNT COMMAND... The command must write each reply at once, and end it
with a newline. Prints the seconds of the first reply, and of the slowest after it.
"""

import gc
import os
import subprocess
import sys
import time


def time_reply(child: "subprocess.Popen[bytes]", request: bytes) -> float:
    assert child.stdin and child.stdout
    start = time.perf_counter()
    os.write(child.stdin.fileno(), request)

    while not (piece := os.read(child.stdout.fileno(), 1 << 20)).endswith(b"\n"):
        if not piece:
            sys.exit(f"no reply to {request!r}")
    return time.perf_counter() - start


def main() -> None:
    with open(sys.argv[1], "rb") as addresses:
        requests = addresses.readlines()[: int(sys.argv[2])]

    gc.disable()
    with subprocess.Popen(sys.argv[3:], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        times = [time_reply(child, request) for request in requests]
    print(f"{times[0]:.6f} {max(times[1:]):.6f}")


main()
