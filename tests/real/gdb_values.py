"""Compares elf-stack --locals with gdb, variable by variable.

    elf-stack --locals --json CORE >ours
    OURS=ours gdb -batch -iex 'set auto-load off' -x gdb_values.py PROGRAM CORE

Each scalar that gdb gives is counted as same, missing or different, and all but the first are listed.
"""
import collections
import json
import os
import re

import gdb

SCALARS = {gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_ENUM,
           gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF}


def variables(frame):
    """What `bt full` prints: the arguments, then the locals from the innermost block outward."""
    try:
        block = frame.block()
    except RuntimeError:
        return []

    symbols = []
    while block:
        symbols += [symbol for symbol in block
                    if symbol.is_argument or (symbol.is_variable and symbol.addr_class != gdb.SYMBOL_LOC_UNRESOLVED)
                    or (symbol.is_constant and not is_enumerator(symbol))]
        block = None if block.function else block.superblock
    return sorted(symbols, key=lambda symbol: not symbol.is_argument)


def is_enumerator(symbol):
    kind = symbol.type.strip_typedefs()
    return kind.code == gdb.TYPE_CODE_ENUM and any(field.name == symbol.name for field in kind.fields())


def scalar_text(symbol, frame):
    if symbol.type.strip_typedefs().code not in SCALARS:
        return None
    try:
        text = symbol.value(frame).format_string(raw=True, deref_refs=False)
    except gdb.error:
        return None
    return None if text.startswith(("<optimized", "<error", "<not saved", "<unavailable")) else text


def comparable(text):
    """Leaves out what a reference leads to, and the choice among a symbol's aliases."""
    text = re.sub(r"^(@0x\w+|<synthetic pointer>): .*", r"\1", text, flags=re.S)
    return re.sub(r"^(0x\w+) <(?!error).*?>(?=$| [LuU]?[\"'])", r"\1", text, flags=re.S)


def machine_frames():
    frame, functions = gdb.newest_frame(), []
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME:
            functions.append(frame)
        if frame.type() == gdb.TAILCALL_FRAME:
            functions = []
            counts["tail calls by gdb"] += 1
        elif frame.type() != gdb.INLINE_FRAME:
            yield functions
            functions = []
        frame = frame.older()


def compare(frame, ours):
    by_name = collections.defaultdict(list)
    for variable in ours.get("arguments", []) + ours.get("locals", []):
        by_name[variable["name"]].append(variable)

    for symbol in variables(frame):
        theirs = scalar_text(symbol, frame)
        own = by_name[symbol.name].pop(0) if by_name[symbol.name] else {"value": None, "reason": "not listed"}

        if theirs is None:
            counts["only ours"] += own["value"] is not None and symbol.type.strip_typedefs().code in SCALARS
        elif own["value"] is not None and comparable(own["value"]) == comparable(theirs):
            counts["same"] += 1
        else:
            kind = "missing" if own["value"] is None else "different"
            counts[kind] += 1
            print(f"{kind}: {frame.name()}: {symbol.name} = {theirs}; ours: {own['value'] or own['reason']}")


counts = collections.Counter({"same": 0, "missing": 0, "different": 0})
with open(os.environ["OURS"], encoding="utf-8") as lines:
    stacks = {thread["thread"]: thread["stack"] for thread in map(json.loads, lines)}

gdb.execute("set backtrace past-main")
for thread in gdb.selected_inferior().threads():
    thread.switch()
    for entry, functions in zip(stacks[thread.ptid[1]], machine_frames()):
        assert int(entry["address"], 16) == functions[-1].pc()
        counts["tail calls by us"] += len(entry.get("tail_calls", []))
        for function, own in zip(reversed(functions), entry["frames"][::-1] + [{}] * len(functions)):
            compare(function, own)

print(json.dumps(counts))
