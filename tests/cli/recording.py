#!/usr/bin/env python3
"""Writes a perf.data that this machine could not record, by perf.data-file-format.txt.

Usage: recording.py OUTPUT <SCRIPT. The script is Python, and calls the functions here.
"""
import struct
import subprocess
import sys

KERNEL, USER, DEFERRED = (2**64 - n for n in (128, 512, 640))

# IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, RAW, BRANCH_STACK, REGS_USER, STACK_USER, IDENTIFIER
SAMPLE_TYPE = 0x1 | 0x2 | 0x4 | 0x10 | 0x20 | 0x80 | 0x100 | 0x400 | 0x800 | 0x1000 | 0x2000 | 0x10000
READ_FORMAT = 0x1 | 0x4 | 0x8  # a group, with one time and IDs
READ, RAW = 0x10, 0x400
BRANCH_TYPE = 1 << 17 | 1 << 3  # with the hardware's index
CALL_STACK = 1 << 11
EVENT_ID = 77  # of the first event

# Bits of an event's flags.
PRECISE, SAMPLE_ID_ALL, MONOTONIC, SWITCHES = 15, 18, 25, 26

settings = dict(order="<", machine="x86_64", host="elsewhere", release="6.1.0-test", register_mask=0, packed=0)
records, build_ids, clock = [], [], [1000]
events, counters, more_features = [], {}, {}


def event(name, kind=0, config=0, flags=(), without=0, branch_type=BRANCH_TYPE):
    """Without any, there is one cpu-clock. `without` takes fields out of its samples."""
    events.append(dict(name=name, kind=kind, config=config, flags=(SAMPLE_ID_ALL, *flags),
                       fields=SAMPLE_TYPE & ~without, branch_type=branch_type))


def pack(form, *values):
    return struct.pack(settings["order"] + form, *values)


def padded(text):
    data = text if isinstance(text, bytes) else text.encode()
    return data + bytes(8 - len(data) % 8)


def record(kind, body=b"", misc=0):
    return pack("IHH", kind, misc, 8 + len(body)) + body


def add(kind, body=b"", misc=0):
    records.append(record(kind, body, misc))


def at(time):
    clock[0] = time


def tick():
    clock[0] += 1
    return clock[0]


def add_timed(kind, body, pid, tid, misc=0):
    add(kind, body + pack("IIQQQ", pid, tid, tick(), 0, EVENT_ID), misc)


def comm(pid, name, tid=None, is_exec=False):
    add_timed(3, pack("II", pid, tid or pid) + padded(name), pid, tid or pid, is_exec << 13)


def fork(pid, parent, tid=None, kind=7):
    add_timed(kind, pack("IIIIQ", pid, parent, tid or pid, parent, clock[0]), parent, parent)


def leave(pid, tid=None):
    fork(pid, pid, tid, kind=4)


def mmap(pid, start, size, offset, path, build_id=None, misc=2):
    add_timed(1, pack("IIQQQ", pid, pid, start, size, offset) + padded(path), pid, pid, misc)
    if build_id:
        build_ids.append(record(0, pack("i", -1) + bytes.fromhex(build_id).ljust(24, b"\0") + padded(path), misc))


def kernel_mmap(*arguments):
    mmap(2**32 - 1, *arguments, misc=1)


def kernel_id(build_id):
    build_ids.append(record(0, pack("i", -1) + bytes.fromhex(build_id).ljust(24, b"\0") + padded("[kernel.kallsyms]"), 1))


def ksymbol(start, size, name, is_removed=False):
    add_timed(17, pack("QIHH", start, size, 1, is_removed) + padded(name), 0, 0)


def words(values):
    return pack(f"{len(values)}Q", *values)


def sample(pid, *chain, tid=None, registers=(), stack=b"", of=0, period=10, ip=None, cpu=0, group={}, raw=b"raw!",
           calls=(1,), in_kernel=None):
    """`of` is its event's number, and `group` has the periods of the other members by theirs."""
    fields = events[of]["fields"] if events else SAMPLE_TYPE
    first = next((word for word in chain if word < DEFERRED), 0)
    body = pack("QQIIQIIQ", EVENT_ID + of, ip or first, pid, tid or pid, tick(), cpu, 0, period)

    if fields & READ:
        body += words([1 + len(group), 5])
        for member, count in {of: period, **group}.items():
            counters[member] = counters.get(member, 0) + count
            body += words([counters[member], EVENT_ID + member])

    body += words([len(chain), *chain]) + (pack("I", len(raw)) + raw if fields & RAW else b"")
    body += words([len(calls), 0]) + b"".join(words([call, 2, 0]) for call in calls)
    body += words([2, *registers] if registers else [0])
    body += words([len(stack)]) + stack + words([len(stack)] if stack else [])
    add(9, body, 1 if (chain[:1] == (KERNEL,) if in_kernel is None else in_kernel) else 2)


def switch_in(pid):
    add_timed(14, b"", pid, pid)


def deferred(pid, cookie, *chain):
    add_timed(22, words([cookie, len(chain), *chain]), pid, pid, 2)


def round_ends():
    add(68)


def compress(data, kind):
    """Pieces of one zstd frame, so small that records straddle them."""
    frame = subprocess.run(["zstd", "-c"], input=data, stdout=subprocess.PIPE, check=True).stdout
    pieces = [frame[start:start + 101] for start in range(0, len(frame), 101)]
    return b"".join(record(81, piece) if kind == 81 else
                    record(83, words([len(piece)]) + piece + bytes(-len(piece) % 8)) for piece in pieces)


def attribute(each):
    flags = sum(1 << (bit if settings["order"] == "<" else 63 - bit) for bit in each["flags"])
    return pack("IIQQQQQ24xQQII16x", each["kind"], 112, each["config"], 10, each["fields"], READ_FORMAT, flags,
                each["branch_type"], settings["register_mask"], 0, MONOTONIC in each["flags"])


def sized(string):
    return pack("I", len(padded(string))) + padded(string)


def whole_file():
    data = compress(b"".join(records), settings["packed"]) if settings["packed"] else b"".join(records)
    if not events:
        event("cpu-clock", 1)

    ids = words([EVENT_ID + number for number in range(len(events))])
    attributes = b"".join(attribute(each) + words([104 + 8 * number, 8]) for number, each in enumerate(events))
    names = b"".join(attribute(each) + pack("I", 1) + sized(each["name"]) + words([EVENT_ID + number])
                     for number, each in enumerate(events))
    features = {2: b"".join(build_ids), 3: sized(settings["host"]), 4: sized(settings["release"]),
                6: sized(settings["machine"]), 12: pack("II", len(events), 112) + names, **more_features}

    start = 104 + len(ids) + len(attributes)
    table, offset = b"", start + len(data) + 16 * len(features)
    for feature in features.values():
        table += words([offset, len(feature)])
        offset += len(feature)

    bits = sum(1 << number for number in features)
    header = words([0x32454c4946524550, 104, 112 + 16, 104 + len(ids), len(attributes), start, len(data), 0, 0,
                    *(bits >> shift & 2**64 - 1 for shift in range(0, 256, 64))])
    return header + ids + attributes + data + table + b"".join(features.values())


def jitdump(path, *entries, padding=0, flags=0):
    """By jitdump-specification.txt. Each entry is a kind, a time and a body."""
    with open(path, "wb") as dump:
        dump.write(pack("IIIIIIQQ", 0x4A695444, 1, 40, 62, padding, 7, 0, flags))
        for kind, time, body in entries:
            dump.write(pack("IIQ", kind, 16 + len(body), time) + body)


def jit_load(time, address, name, size=16, index=0):
    return 0, time, pack("IIQQQQ", 7, 7, address, address, size, index) + name.encode() + bytes(1 + size)


def jit_move(time, old, new, index, size=16):
    return 1, time, pack("IIQQQQQ", 7, 7, new, old, new, size, index)


def jit_lines(address, *rows):
    return 2, 0, words([address, len(rows)]) + b"".join(
        pack("QII", place, line, 0) + source + b"\0" for place, line, source in rows)


if __name__ == "__main__":
    exec(sys.stdin.read())
    with open(sys.argv[1], "wb") as output:
        output.write(whole_file())
