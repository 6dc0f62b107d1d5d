#!/usr/bin/env python3
"""Writes a crash dump of the kernel that `build` left in a folder, to standard output."""
import argparse
import ctypes
import re
import struct
import subprocess
import sys
import zlib

SLIDE = 0x1E000000
LOG = """Linux version {release} (nobody@nowhere) #1
demo: loaded
sysrq: Trigger a crash
Kernel panic - not syncing: sysrq triggered crash
CPU: 0 PID: 1 Comm: init Not tainted {release} #1
Call Trace:
 panic+0x4/0x10
 demo_wait+0x4/0x1000 [demo]"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder")
parser.add_argument("--form", choices=["elf", "stored", "zlib", "lzo", "snappy", "zstd"], default="elf")
parser.add_argument("--flatten", action="store_true")
parser.add_argument("--memory", type=lambda n: int(n, 0), default=0x1000000, help="the first physical address")
parser.add_argument("--page-bits", type=int, default=12)
parser.add_argument("--address-bits", type=int, default=48)
parser.add_argument("--kallsyms", choices=["relative", "negated", "self-relative", "code", "none"], default="relative")
parser.add_argument("--log", help="a file of lines for the log")
parser.add_argument("--old-log", action="store_true", help="the buffer of Linux 5.9 and before")
parser.add_argument("--no-note", action="store_true", help="VMCOREINFO is only in memory")
parser.add_argument("--no-build-id", action="store_true", help="as before Linux 5.14")
parser.add_argument("--hide", action="append", default=[], metavar="SYMBOL", help="leave it out of kallsyms")
parser.add_argument("--leave-out", action="append", default=[], metavar="SYMBOL", help="its page")
parser.add_argument("--set", action="append", default=[], metavar="SYMBOL+N=VALUE", help="a word; VALUE may be SYMBOL+N")
options = parser.parse_args()

PAGE = 1 << options.page_bits
image = open(f"{options.folder}/booted", "rb").read()
is_x86 = image[18] == 62
listing = subprocess.check_output(["llvm-nm-19", "-n", f"{options.folder}/booted"], text=True)
table = [(int(address, 16), kind, name) for address, kind, name in map(str.split, listing.splitlines())]
symbols = {name: address for address, _, name in table}
release = re.search(rb"Linux version (\S+)", image)[1].decode()
pages = {}
info = {"OSRELEASE": release, "PAGESIZE": PAGE, "KERNELOFFSET": f"{SLIDE:x}"}


def store(address, data):
    for at, byte in enumerate(data, address):
        pages.setdefault(at // PAGE, bytearray(PAGE))[at % PAGE] = byte


def load(address, size):
    return bytes(pages[at // PAGE][at % PAGE] for at in range(address, address + size))


def allocate(data, name=None):
    """Each table starts a page, above the kernel's image."""
    address = (max(page for page in pages if page * PAGE - symbols["_text"] in range(1 << 24)) + 1) * PAGE
    store(address, data or b"\0")
    if name:
        symbols[name] = address
        info[f"SYMBOL({name})"] = f"{address:x}"
    return address


def evaluate(text):
    name, _, offset = text.partition("+")
    return (symbols[name] if name in symbols else int(name, 0)) + int(offset or "0", 0)


def load_image():
    start, count = struct.unpack_from("<Q", image, 32)[0], struct.unpack_from("<H", image, 56)[0]
    for kind, _, offset, address, _, size, _, _ in struct.iter_unpack("<IIQQQQQQ", image[start : start + 56 * count]):
        if kind == 1:
            store(address, image[offset : offset + size])
    for change in options.set:
        place, value = change.split("=")
        store(evaluate(place), struct.pack("<Q", evaluate(value)))

    if not options.no_build_id:
        info["BUILD-ID"] = load(symbols["__start_notes"] + 16, 20).hex()
    for name in "_stext", "init_uts_ns":
        info[f"SYMBOL({name})"] = f"{symbols[name]:x}"


def add_kallsyms():
    """Each token is its own character, but for 1, which stands for "__"."""
    base, style = symbols["_text"], options.kallsyms
    rows = [row for row in table if base <= row[0] <= symbols["_end"] and row[2] not in options.hide]
    rows = [row for row in rows if not row[2].startswith("$") and (style != "code" or row[1] in "tT")]
    names = [(kind + name).replace("__", "\1").encode() for _, kind, name in rows]

    allocate(struct.pack("<I", len(rows)), "kallsyms_num_syms")
    allocate(b"".join(bytes([len(name)]) + name for name in names), "kallsyms_names")
    allocate(b"?\0__\0" + b"".join(bytes([code, 0]) for code in range(2, 256)), "kallsyms_token_table")
    allocate(b"", "kallsyms_token_index")
    place = allocate(bytes(4 * len(rows)), "kallsyms_offsets")

    for number, (address, _, _) in enumerate(rows):
        offset = {"negated": base - 1 - address, "self-relative": address - place - 4 * number}.get(style, address - base)
        store(place + 4 * number, struct.pack("<i", offset))
    if style != "self-relative":
        allocate(struct.pack("<Q", base), "kallsyms_relative_base")


def describe(kind, size, **offsets):
    info[f"SIZE({kind})"] = size
    info.update({f"OFFSET({kind}.{member})": offset for member, offset in offsets.items()})


def add_ring_log(lines):
    """Both rings wrap around in the middle of the log, and the newest record is still being written."""
    count, size, first = 64, 2048, 1000 * 64 - 3
    descriptors, infos, text, position = bytearray(24 * count), bytearray(32 * count), bytearray(size), 7 * size - 96

    for number, line in enumerate([*lines, b"unfinished"], first):
        length = 8 + (len(line) + 7) // 8 * 8
        start = position if position % size + length <= size else position + -position % size
        text[start % size : start % size + 8 + len(line)] = struct.pack("<Q", number) + line
        state = 2 << 62 if number < first + len(lines) else 0
        struct.pack_into("<QQQ", descriptors, number % count * 24, state | number, position, start + length)
        struct.pack_into("<QQH", infos, number % count * 32, number, (number - first) * 1500000000, len(line))
        position = start + length

    ring = struct.pack("<7Q", 6, allocate(descriptors), allocate(infos), first + len(lines), first, 11, allocate(text))
    allocate(struct.pack("<Q", allocate(ring)), "prb")
    describe("printk_ringbuffer", 56, desc_ring=0, text_data_ring=40)
    describe("prb_desc_ring", 40, count_bits=0, descs=8, infos=16, head_id=24, tail_id=32)
    describe("prb_data_ring", 16, size_bits=0, data=8)
    describe("prb_desc", 24, state_var=0, text_blk_lpos=8)
    describe("prb_data_blk_lpos", 16, begin=0, next=8)
    describe("printk_info", 32, seq=0, ts_nsec=8, text_len=16)


def add_old_log(lines):
    records = [struct.pack("<QHH4x", n * 1500000000, 16 + len(line), len(line)) + line for n, line in enumerate(lines)]
    older, newer = b"".join(records[:2]), b"".join(records[2:])

    allocate(struct.pack("<Q", allocate(newer + bytes(40) + older + bytes(16))), "log_buf")
    allocate(struct.pack("<I", len(newer) + 40), "log_first_idx")
    allocate(struct.pack("<I", len(newer)), "log_next_idx")
    describe("printk_log", 16, ts_nsec=0, len=8, text_len=10)


def map_memory():
    """Returns the physical pages by number. They are in the reverse of their virtual order."""
    first, step = options.memory // PAGE, options.page_bits - 3
    root_address = symbols["_text"] - PAGE
    if is_x86:
        info["SYMBOL(init_top_pgt)"] = f"{root_address:x}"
        info["NUMBER(phys_base)"] = options.memory - (root_address - 0xFFFFFFFF80000000)
        info["NUMBER(pgtable_l5_enabled)"] = int(options.address_bits == 57)
    else:
        info["SYMBOL(swapper_pg_dir)"] = f"{root_address:x}"
        info["NUMBER(kimage_voffset)"] = hex(root_address - options.memory)
        info["NUMBER(VA_BITS)"] = options.address_bits

    allocate("".join(f"{key}={value}\n" for key, value in info.items()).encode())
    physical = {first: bytearray(PAGE)}

    def add_page(contents):
        number = max(physical) + 1
        physical[number] = contents
        return number

    for page in sorted(pages, reverse=True):
        directory, address = first, page * PAGE % (1 << options.address_bits)
        for shift in reversed(range(options.page_bits, options.address_bits, step)):
            at = (address >> shift) % (1 << step) * 8
            if not physical[directory][at]:
                number = add_page(pages[page] if shift == options.page_bits else bytearray(PAGE))
                struct.pack_into("<Q", physical[directory], at, number * PAGE | 3)
            directory = struct.unpack_from("<Q", physical[directory], at)[0] // PAGE
        if any(symbols[name] // PAGE == page for name in options.leave_out):
            physical[directory] = None
    return {number: bytes(contents) for number, contents in physical.items() if contents is not None}


def notes():
    def note(owner, kind, body):
        owner += b"\0"
        return struct.pack("<III", len(owner), len(body), kind) + owner + bytes(-len(owner) % 4) + body + bytes(-len(body) % 4)

    size = 168 if is_x86 else 272
    stride = (next(address for address, _, _ in table if address > symbols["saved_registers"]) - symbols["saved_registers"]) // 2
    result = b""
    for cpu in range(2):
        registers = load(symbols["saved_registers"] + cpu * stride, size)
        result += note(b"CORE", 1, (struct.pack("<32xI76x", cpu + 1) + registers).ljust(336 if is_x86 else 392, b"\0"))
    text = "".join(f"{key}={value}\n" for key, value in info.items()).encode()
    return result if options.no_note else result + note(b"VMCOREINFO", 0, text)


def as_elf(physical):
    headers, body = [], notes()
    start = 64 + 56 * (len(physical) + 1)
    headers.append(struct.pack("<IIQQQQQQ", 4, 0, start, 0, 0, len(body), len(body), 0))
    for number, contents in physical.items():
        headers.append(struct.pack("<IIQQQQQQ", 1, 7, start + len(body), 0, number * PAGE, PAGE, PAGE, 0))
        body += contents
    header = b"\x7fELF\2\1\1" + struct.pack("<9xHHIQQQIHHH6x", 4, image[18], 1, 0, 64, 0, 0, 64, 56, len(headers))
    return header + b"".join(headers) + body


def compress(page):
    out, size = ctypes.create_string_buffer(2 * PAGE), ctypes.c_size_t(2 * PAGE)
    if options.form == "zlib":
        return 1, zlib.compress(page)
    if options.form == "lzo":
        work = ctypes.create_string_buffer(1 << 20)
        ctypes.CDLL("liblzo2.so.2").lzo1x_1_compress(page, ctypes.c_size_t(PAGE), out, ctypes.byref(size), work)
        return 2, out.raw[: size.value]
    if options.form == "snappy":
        ctypes.CDLL("libsnappy.so.1").snappy_compress(page, ctypes.c_size_t(PAGE), out, ctypes.byref(size))
        return 4, out.raw[: size.value]
    if options.form == "zstd":
        length = ctypes.CDLL("libzstd.so.1").ZSTD_compress(out, size, page, ctypes.c_size_t(PAGE), 1)
        return 0x20, out.raw[:length]
    return 0, page


def as_kdump(physical):
    bitmap = bytearray((max(physical) // 8 // PAGE + 1) * PAGE)
    for number in physical:
        bitmap[number // 8] |= 1 << number % 8

    sub_header = struct.pack("<48xQQ32xQ", PAGE + 104, len(notes()), max(physical) + 1) + notes()
    sub_header += bytes(-len(sub_header) % PAGE)
    machine = b"x86_64" if is_x86 else b"aarch64"
    header = struct.pack("<8sI260x65s87xIIII", b"KDUMP   ", 6, machine, 0, PAGE, len(sub_header) // PAGE, 2 * len(bitmap) // PAGE)

    start = header.ljust(PAGE, b"\0") + sub_header + 2 * bitmap
    descriptors = data = b""
    for number in sorted(physical):
        method, packed = compress(physical[number])
        descriptors += struct.pack("<QIIQ", len(start) + 24 * len(physical) + len(data), len(packed), method, 0)
        data += packed
    return start + descriptors + data


def flatten(dump):
    """The records are out of order, leave out runs of zeros, and overwrite some that came before."""
    records = [(100, b"\xff" * 3000)]
    records += [(at, dump[at : at + 1500]) for at in reversed(range(0, len(dump), 1500))]
    records = [(at, data) for at, data in records if any(data) or at < 4096 or at + 1500 >= len(dump)]
    body = b"".join(struct.pack(">QQ", at, len(data)) + data for at, data in records)
    return struct.pack(">16sQQ", b"makedumpfile", 1, 1).ljust(4096, b"\0") + body + b"\xff" * 16


load_image()
if options.kallsyms != "none":
    add_kallsyms()
log = open(options.log, "rb").read() if options.log else LOG.format(release=release).encode()
(add_old_log if options.old_log else add_ring_log)(log.splitlines())
written = (as_elf if options.form == "elf" else as_kdump)(map_memory())
sys.stdout.buffer.write(flatten(written) if options.flatten else written)
