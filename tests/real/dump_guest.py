#!/usr/bin/env python3
"""Runs QEMU until its guest has crashed, and dumps the guest's memory.

Usage: dump_guest.py FOLDER CRASH QEMU-COMMAND...
"""
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

folder, crash, command = Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3:]
console = folder / "console"


def wait_for(qemu, text):
    while text not in console.read_bytes():
        if qemu.poll() is not None:
            sys.exit(f"QEMU ended before the guest printed {text}")
        time.sleep(1)


def connect(path):
    link = socket.socket(socket.AF_UNIX)
    link.connect(path)
    return link


def spoil_arguments(path, address):
    """Stops the guest at a function, by gdb's protocol, and makes its first three arguments null."""
    link = connect(path)

    def ask(packet):
        link.sendall(f"${packet}#{sum(packet.encode()) % 256:02x}".encode())
        return reply()

    def reply():
        received = b""
        while not re.search(rb"\$[^#]*#..", received):
            received += link.recv(1)
        link.sendall(b"+")
        return re.search(rb"\$([^#]*)#", received)[1].decode()

    with link:
        reply()
        ask(f"Z0,{address},4")
        ask("Hg" + re.search("thread:([^;]*)", ask("c"))[1])
        words = re.findall(".{1,16}", ask("g"))
        first = 3 if "qemu-system-x86_64" in command else 0
        words[first : first + 3] = ["0" * 16] * 3
        ask("G" + "".join(words))
        ask(f"z0,{address},4")
        ask("D")


def drive(qemu, sockets):
    wait_for(qemu, b"END")
    monitor = connect(f"{sockets}/qmp")
    replies = (r for r in map(json.loads, monitor.makefile()) if "return" in r or "error" in r)

    def ask(name, **arguments):
        monitor.sendall(json.dumps({"execute": name, "arguments": arguments}).encode())
        reply = next(replies)
        assert "error" not in reply, reply

    ask("qmp_capabilities")
    if crash == "oops":
        wait_for(qemu, b"DEBUGGER")
        spoil_arguments(f"{sockets}/gdb", re.search(rb"WAITING (\w+)", console.read_bytes())[1].decode())
    if "with=kdump" in " ".join(command):
        wait_for(qemu, b"SAVED")
        return
    if crash == "nmi":
        wait_for(qemu, b"WAITING")
        ask("inject-nmi")
    if crash == "interrupt":
        # A break and a letter on the serial line are a SysRq, which its interrupt handler runs.
        wait_for(qemu, b"WAITING")
        ask("chardev-send-break", id="serial")
        time.sleep(1)
        Path(f"{sockets}/serial.in").write_bytes(b"c")

    wait_for(qemu, b"end Kernel panic")
    ask("stop")
    for form, name in (("elf", "elf"), ("kdump-zlib", "flat")):
        ask("dump-guest-memory", paging=False, format=form, protocol=f"file:{folder}/vmcore.{name}")


with tempfile.TemporaryDirectory() as sockets:
    command += ["-qmp", f"unix:{sockets}/qmp,server=on,wait=off", "-serial", "chardev:serial"]
    command += ["-gdb", f"unix:{sockets}/gdb,server=on,wait=off"]
    command += ["-chardev", f"pipe,id=serial,path={sockets}/serial"]

    # The output goes straight to a file. Through a socket that fills, QEMU drops or repeats bytes.
    console.write_bytes(b"")
    Path(f"{sockets}/serial.out").symlink_to(console)
    os.mkfifo(f"{sockets}/serial.in")

    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as qemu:
        try:
            drive(qemu, sockets)
        finally:
            qemu.terminate()
