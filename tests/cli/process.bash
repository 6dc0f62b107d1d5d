# shellcheck shell=bash disable=SC2034 # the tests read what these set
# Drives testbins/resident, a process that tells the truth about its own addresses.

build_resident() { # OUTPUT [FLAG...]
    local object=$BATS_FILE_TMPDIR/resident.o

    need gcc
    [[ -f $object ]] ||
        gcc -g -O1 -fPIE -w -fno-toplevel-reorder -c "$TESTBINS/resident/resident.c" -o "$object"
    link_with "$1" "$object" -pthread "${@:2}"
}

build_plugin() { # OUTPUT [FLAG...]
    link_with "$1" -g -O1 -fPIC -shared "$TESTBINS/resident/plugin.c" "${@:2}"
}

# gcc looks for ld.lld, which lld-19 has only in a folder of its own.
link_with() { # OUTPUT FLAG...
    [[ $* != *-fuse-ld=lld* ]] || need ld.lld-19
    [[ $* != *-fuse-ld=mold* ]] || need mold
    PATH=$PATH:/usr/lib/llvm-19/bin gcc -Wl,--build-id=sha1 "${@:2}" -o "$1"
}

# Sets $pid.
start_resident() { # COMMAND...
    stop_resident
    rm -f to-resident from-resident
    mkfifo to-resident from-resident
    "$@" <to-resident >from-resident 3>&- &
    pid=$!
    exec {to_resident}>to-resident {from_resident}<from-resident
    tell pid
}

stop_resident() {
    [[ ${to_resident:-} ]] || return 0
    kill -KILL "$pid" 2>/dev/null || true
    exec {to_resident}>&- {from_resident}<&-
    wait "$pid" 2>/dev/null || true
    to_resident=''
}

# Has gdb write the file `core`.
write_core() {
    need gdb
    gdb -nx -batch -readnever -iex 'set auto-solib-add off' -p "$pid" -ex 'gcore core' &>gdb.log || true
    if grep -q 'ptrace: ' gdb.log; then skip "this machine allows no ptrace"; fi
    [[ -f core ]] || fail "$(<gdb.log)"
}

# Sets $reply, and for a place: $address, $bias, $vaddr, $offset and $mapping.
tell() { # COMMAND...
    echo "$*" >&"$to_resident"
    IFS= read -r -t 20 -u "$from_resident" reply || fail "no reply to: $*" || return
    IFS=$'\t' read -r address bias vaddr offset mapping <<<"$reply"
}

# Checks elf-base and elf-sym against the place that was last shown.
assert_place() { # SYMBOL OPTION...
    expect 0 "${as_user[@]}" elf-base -o bias,vaddr,offset "${@:2}" "$address"
    assert_equal "$output" "$bias"$'\t'"$vaddr"$'\t'"$offset"
    expect 0 "${as_user[@]}" elf-sym --no-inlines -o symbol,vaddr "${@:2}" "$address"
    assert_equal "$output" "$1"$'\t'"$vaddr"
}

# Sets $as_user, a prefix that takes away what root may do and other users may not.
drop_privilege() {
    ((EUID == 0)) || return 0
    need setpriv
    as_user=(setpriv --bounding-set=-all --inh-caps=-all)
    "${as_user[@]}" true || skip "capabilities cannot be dropped here"
}

# Starts one of our commands as a co-process, for `ask`.
start_asking() { # COMMAND...
    mkfifo to-tool from-tool
    "$@" <to-tool >from-tool 2>tool.err 3>&- &
    tool_pid=$!
    exec {to_tool}>to-tool {from_tool}<from-tool
}

# Sets $answer.
ask() { # LINE
    echo "$1" >&"$to_tool"
    IFS= read -r -t 20 -u "$from_tool" answer || fail "no answer to: $1"
}

stop_asking() {
    [[ ${to_tool:-} ]] || return 0
    kill "$tool_pid" 2>/dev/null || true
    exec {to_tool}>&- {from_tool}<&-
    wait "$tool_pid" 2>/dev/null || true
}

# Writes a zip whose last member is stored at a page boundary, as zipalign does. Prints its offset.
build_apk() { # OUTPUT LIBRARY
    python3 - "$@" <<'PYTHON'
import struct, sys, zipfile

with zipfile.ZipFile(sys.argv[1], "w") as apk, open(sys.argv[2], "rb") as library:
    apk.writestr("classes.dex", "text " * 1000, zipfile.ZIP_DEFLATED)
    member = zipfile.ZipInfo("lib/libplugin.so")
    padding = 65536 - (apk.fp.tell() + 30 + len(member.filename) + 4)
    member.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
    apk.writestr(member, library.read())
print(65536)
PYTHON
}
