#!/usr/bin/env bats
# Core dumps, by the kernel and by gcore.

load helpers
load process

setup_file() {
    common_setup
    build_resident app -fuse-ld=lld
    build_plugin gaps.so -fuse-ld=lld -Wl,-z,max-page-size=65536
    build_plugin plain.so -DNAME=plain
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/{app,*.so} .
}

teardown() {
    stop_resident
}

# Notes the truth about some places, and sets $spinner.
prepare_resident() {
    start_resident ./app
    tell spin
    spinner=$reply
    tell load ./gaps.so
    note_place find plugin
    note_place find plugin_datum
    tell load ./plain.so
    note_place find plain
    note_place show datum
    note_place show tail
    note_place show target
    elf-buildid -p "$pid" >ids
}

note_place() { # VERB NAME
    tell "$@"
    echo "$2 $address $bias $vaddr $offset" >>places
}

assert_places() {
    local name

    while read -r name address bias vaddr offset; do
        assert_place "$name" --core core
    done <places
    assert_same "$(elf-buildid --core core)" "$(cat ids)"
}

allow_cores() {
    [[ $(</proc/sys/kernel/core_pattern) == core ]] || skip "the kernel writes its cores elsewhere"
    ulimit -c unlimited || skip "cores are not permitted"
}

dump_by_kernel() {
    allow_cores
    prepare_resident
    tell crash 2>/dev/null || true
    wait "$pid" || true
    [[ -f core ]] || mv "core.$pid" core
}

dump_by_gcore() {
    prepare_resident
    write_core
    stop_resident
}

@test "the kernel's core: addresses, IDs, and the faulting thread first" {
    dump_by_kernel
    assert_places

    expect 0 elf-sym --core core --threads --symbols-only --json
    assert_equal "$(jq -r '"\(.symbol) \(.signal)"' <<<"${lines[0]}")" 'crasher 11'
    assert_equal "$(jq -r "select(.thread == $spinner) | [.symbol, .signal] | @csv" <<<"$output")" '"spinner",'
    assert_contains "$(jq -r "select(.thread == $pid) | .path" <<<"$output")" libc.so
    assert_equal "${#lines[@]}" 3

    zstd -q core
    assert_same "$(elf-buildid --core core.zst)" "$(cat ids)"

    head -c 100000 core >short
    run --separate-stderr elf-buildid --core short
    assert_contains "$stderr" 'short: truncated'
}

@test "gcore's core, which leaves out unmodified text" {
    dump_by_gcore
    assert_places

    run --separate-stderr elf-sym --core core --threads --symbols-only -o thread,symbol,signal
    assert_contains "$output" "$spinner"$'\tspinner\t??'
}

@test "a binary that was upgraded since is refused, and the right one is found" {
    dump_by_gcore
    read -r _ address bias vaddr offset < <(tail -n 1 places)
    id=$(build_id_of app)
    mkdir kept
    mv app kept/old
    build_resident app

    expect 1 elf-sym --core core "$address"
    assert_contains "$stderr" "has build ID $(build_id_of app), but the process had $id"
    assert_equal "$(elf-base --core core -o build_id,vaddr,offset "$address")" "$id"$'\t'"$vaddr"$'\t'"$offset"

    assert_place target --no-cache --core core -e kept/old
    assert_equal "$(elf-sym --no-cache --core core --search kept -o function "$address")" target

    mkdir -p "server/buildid/$id"
    objcopy --only-keep-debug kept/old "server/buildid/$id/debuginfo"
    assert_equal "$(DEBUGINFOD_URLS=file://$PWD/server elf-sym --core core -o function "$address")" target
}

@test "a Go program is told from its successor by Go's own ID" {
    need go
    allow_cores
    printf 'package main\nvar p *int\nfunc main() { *p = 1 }\n' >crash.go
    for name in first later; do
        go build -ldflags="-s -w -buildid=$name" -o $name crash.go
    done
    [[ -z $(build_id_of first) ]] || skip "this Go writes a GNU build ID too"
    GOTRACEBACK=crash run ./first

    assert_contains "$(elf-sym --core core* --threads -o function)" runtime.raise
    mv later first
    expect 1 elf-sym --core core* --threads
    assert_contains "$stderr" 'another Go build ID'
}

@test "a 32-bit core" {
    allow_cores
    printf '.globl _start\n_start: nop\nfault: hlt\n.type fault, @function\n.size fault, 1\n' >small.s
    [[ $(uname -m) == x86_64 ]] || skip "this is no x86 machine"
    as --32 small.s -o small.o
    ld -m elf_i386 --build-id small.o -o small
    run bash -c './small; exit'
    ((status == 139)) || skip "32-bit programs do not run here"

    assert_equal "$(elf-sym --core core* --threads -o address,place,signal)" "$(vaddr_of small fault)"$'\tfault+0x0\t11'
}

@test "what is no core is refused" {
    expect 2 elf-sym --core app --threads
    assert_contains "$stderr" 'app: not a core dump'
    expect 2 elf-sym -p $$ --threads
    assert_contains "$stderr" 'needs --core'
}
