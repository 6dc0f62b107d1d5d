#!/usr/bin/env python3
"""Whenever gdb cannot name a line of an installed package, elf-verify --strict must fail it.

Usage: damage_package.py FIRST-SEED COUNT ROOT...

Each ROOT is a sound tree with opt/app/bin/app and its debug files. A case copies one, damages or
moves one thing, and asks both. It prints each false pass, and then the counts.
"""
import gzip
import lzma
import random
import re
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

BINARY = "opt/app/bin/app"
DEBUG = "usr/lib/debug"
FUNCTIONS = ("main", "greet")
WORK = Path("case")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, errors="replace", **options)


class Elf:
    """A 64-bit little-endian file, changed in place."""

    def __init__(self, path):
        self.path = path
        self.bytes = bytearray(path.read_bytes())
        (table,) = struct.unpack_from("<Q", self.bytes, 40)
        count, names = struct.unpack_from("<HH", self.bytes, 60)
        (strings,) = struct.unpack_from("<Q", self.bytes, table + 64 * names + 24)
        self.sections = {}

        for header in range(table, table + 64 * count, 64):
            name, kind, _, _, offset, size = struct.unpack_from("<IIQQQQ", self.bytes, header)
            text = self.bytes[strings + name :].split(b"\0")[0].decode()
            if kind != 8 and size:
                self.sections[text] = (header, strings + name, offset, size)

    def put(self, offset, data):
        self.bytes[offset : offset + len(data)] = data
        self.path.write_bytes(self.bytes)


def debug_files(root):
    return sorted(p for p in root.rglob("*") if p.is_file() and p != root / BINARY)


def damage_section(rng, root, path):
    elf = Elf(path)
    names = [n for n in elf.sections if re.match(r"\.(debug_|gdb_|gnu_debug|note.gnu.b|s.*tab)", n)]
    name = rng.choice(names)
    header, name_at, offset, size = elf.sections[name]
    kept = rng.choice([0, rng.randrange(size)])
    how = rng.choice(["renamed", "cut", "zeroed", "filled", "emptied"])

    if how == "renamed":
        elf.put(name_at + 1, b"X")
    elif how == "cut":
        elf.put(header + 32, struct.pack("<Q", kept))
    elif how == "emptied":
        elf.put(header + 4, struct.pack("<I", 8))
    else:
        elf.put(offset + kept, (b"\0" if how == "zeroed" else b"\xff") * (size - kept))
    return f"{name} {how} from {kept} of {size}"


def damage_binary(rng, root, _):
    return "binary: " + damage_section(rng, root, root / BINARY)


def damage_header(rng, root, path):
    field = rng.choice([4, 5, 6, 16, 18, 40, 58, 60, 62])
    value = rng.choice([0, 1, 2, 3, 40, 183, 255])
    Elf(path).put(field, bytes([value]))
    return f"byte {field} of the header set to {value}"


def move(rng, root, path):
    folders = ["opt/app/bin", "opt/app/bin/.debug", "opt/app/share", f"{DEBUG}/opt/app/bin", DEBUG,
               f"{DEBUG}/.dwz", f"{DEBUG}/.build-id", f"{DEBUG}/usr/opt/app/bin", f"opt/{DEBUG}"]
    name = rng.choice([path.name, path.name, path.stem, "app", "app.debug", "app.dwp"])
    place = root / rng.choice(folders) / name

    if place.exists():
        return "not moved"
    place.parent.mkdir(parents=True, exist_ok=True)
    path.rename(place)

    target = rng.choice([None, None, "/" + str(place.relative_to(root)), place.name])
    if target:
        path.symlink_to(target)
    return f"moved to {place.relative_to(root)}, with a link to {target}"


def restrict(rng, root, path):
    path = rng.choice([path, *path.parents[:2]])
    mode = rng.choice([0o700, 0o750, 0o711, 0o744] if path.is_dir() else [0o600, 0o640, 0o711, 0o444])
    path.chmod(mode)
    return f"{path.name} has the mode {mode:o}"


def rewrite(rng, root, path):
    data = path.read_bytes()
    how, data = rng.choice([("xz", lzma.compress(data, preset=0)), ("gzip", gzip.compress(data)),
                            ("cut", data[: rng.randrange(len(data))]), ("empty", b""),
                            ("the binary", (root / BINARY).read_bytes()), ("longer", data + b"\0")])
    path.write_bytes(data)
    return f"rewritten: {how}"


def use_tool(rng, root, path):
    tool = rng.choice(["rm", "strip", "strip -g", "objcopy --compress-debug-sections"])
    run(*tool.split(), path)
    return tool


DAMAGES = [damage_section] * 5 + [move, move, restrict, rewrite, use_tool, damage_binary, damage_header]


def damage(rng, root):
    binary = Elf(root / BINARY)
    path = rng.choice(debug_files(root))
    link = binary.sections.get(".gnu_debuglink")
    crc_at = link and link[2] + link[3] - 4
    is_linked = link and binary.bytes[crc_at : crc_at + 4] == struct.pack("<I", zlib.crc32(path.read_bytes()))
    action = rng.choice(DAMAGES)
    what = f"{path.relative_to(root)}: {action(rng, root, path)}"

    # Most often the debuglink is added last, so that its CRC does not give the damage away.
    if is_linked and action is not damage_binary and path.is_file() and rng.random() < 0.8:
        binary.put(crc_at, struct.pack("<I", zlib.crc32(path.read_bytes())))
    return what


def verify_passes(root):
    run("tar", "-C", root, "-cf", WORK / "app.tar", ".", check=True)
    result = run("elf-verify", "--strict", WORK / "app.tar")
    assert result.returncode in (0, 1), result.stderr
    return result.returncode == 0


def gdb_lines(root, vaddrs):
    """Installs the tree in a mount namespace. Its owner then has no more rights than others."""
    questions = [f"-ex=info line {place}" for place in [f"*{v}" for v in vaddrs] + list(FUNCTIONS)]
    script = f"""mount --bind {root}/opt /opt && mount --bind {root}/{DEBUG} /{DEBUG} &&
        find /opt /{DEBUG} -depth -mindepth 1 ! -type l -exec chmod u=o {{}} + &&
        exec setpriv --bounding-set=-all --inh-caps=-all gdb -nx -batch "$@" /{BINARY}"""
    result = run("unshare", "-rm", "sh", "-c", script, "sh", "-iex=set debuginfod enabled off", *questions)
    run("chmod", "-R", "u+rwx", root)
    return re.findall(r'^Line (\d+) of "[^"]*\.[ch]"', result.stdout, re.MULTILINE)


def fresh_copy(sound):
    shutil.rmtree(WORK, ignore_errors=True)
    shutil.copytree(sound, WORK / "root", symlinks=True)
    (WORK / "root" / DEBUG).mkdir(parents=True, exist_ok=True)
    return WORK / "root"


def main():
    first, count = int(sys.argv[1]), int(sys.argv[2])
    vaddrs = {}
    lost = false_passes = 0

    for sound in sys.argv[3:]:
        symbols = run("nm", *debug_files(Path(sound))).stdout
        vaddrs[sound] = ["0x" + re.search(rf"(\w+) T {name}$", symbols, re.MULTILINE)[1] for name in FUNCTIONS]
        root = fresh_copy(sound)
        assert verify_passes(root), f"elf-verify fails {sound}"
        assert len(gdb_lines(root, vaddrs[sound])) == 2 * len(FUNCTIONS), f"gdb cannot read {sound}"

    for seed in range(first, first + count):
        rng = random.Random(seed)
        sound = rng.choice(sys.argv[3:])
        root = fresh_copy(sound)
        what = damage(rng, root)
        passes = verify_passes(root)

        if len(gdb_lines(root, vaddrs[sound])) < 2 * len(FUNCTIONS):
            lost += 1
            false_passes += passes
            if passes:
                print(f"seed {seed}: {sound}: {what}", flush=True)

    print(f"{count} cases, gdb lost a line in {lost}, {false_passes} false passes")
    return false_passes > 0 or lost == 0


sys.exit(main())
