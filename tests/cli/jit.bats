#!/usr/bin/env bats
# Generated code, from each kind of description and through each source of a space.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load process

setup_file() {
    common_setup
    build_resident app
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR/app" .
    mkdir -p root/tmp
}

teardown() {
    stop_resident
    [[ -z ${perf_map:-} ]] || rm -f "$perf_map"
}

# Process 7 has generated code at CODE. The script is on standard input.
write_recording() {
    need python3
    "$BATS_TEST_DIRNAME/recording.py" perf.data <<PYTHON
import os
CODE = 0x10000000
def start(pid):
    comm(pid, "vm", is_exec=True)
    mmap(pid, CODE, 4096, 0, "//anon")
start(7)
$(cat)
PYTHON
}

@test "a perf map names a core and a maps file as it names their process" {
    start_resident ./app
    tell allocate
    code=$reply perf_map=/tmp/perf-$pid.map
    echo "$code 100 compiled" >"$perf_map"
    cp "/proc/$pid/maps" maps
    write_core
    stop_resident

    expect 0 elf-sym --core core -o place,path "$code"
    assert_equal "$output" $'compiled+0x0\t'"$perf_map"

    touch -d '1 week ago' "$perf_map"
    expect 1 elf-sym --core core "$code"
    assert_contains "$stderr" 'is older than the process; not used, unless it is given by --perf-map'

    for source in --core=core --maps=maps; do
        expect 0 elf-sym "$source" --perf-map "$perf_map" -o symbol,vaddr "$code"
        assert_equal "$output" $'compiled\t??'
    done
    expect 2 elf-sym --core core --perf-map maps "$code"
    assert_contains "$stderr" 'maps: has no line of START SIZE NAME'
}

@test "a perf map's lines may end in CR alone, however many there are" {
    { seq -f '%g0 8 filler' 100000 199999 && printf '10000000 20 last but one\n10000020 20 last'; } |
        tr '\n' '\r' >jit.map
    expect 0 elf-sym --filter --perf-map jit.map <<<'0x10000021;0x10000001 3'
    assert_equal "$output" 'last;last but one 3'
}

@test "a recording says when it used entries that overlap, and which map it lacked" {
    write_recording <<<'sample(7, USER, CODE + 4)'
    expect 0 elf-prof --root root perf.data
    assert_contains "$stderr" 'for want of /tmp/perf-7.map'

    printf '10000000 8 kept\n10000000 8 kept\n10000010 8 first\n10000010 8 second\n' >root/tmp/perf-7.map
    expect 0 elf-prof --root root perf.data
    assert_equal "$output" 'vm;[truncated];kept 1'
    assert_lacks "$stderr" overlap

    write_recording <<<'sample(7, USER, CODE + 0x14)'
    expect 0 elf-prof --root root perf.data
    assert_contains "$stderr" '/tmp/perf-7.map: entries overlap, as at 0x10000014'
}

@test "each process has its own map, and a child has its parent's too" {
    write_recording <<'PYTHON'
start(8)
start(9)
fork(10, 7)
for pid in 7, 8, 9, 10: sample(pid, USER, CODE)
PYTHON
    echo '10000000 8 of_7' >root/tmp/perf-7.map
    echo '10000000 8 old_8' >root/tmp/perf-8.map
    echo '10000000 8 given' >perf-8.map

    expect 0 elf-prof --root root perf.data
    assert_equal "$output" $'vm;[truncated];[unknown] 1\nvm;[truncated];of_7 2\nvm;[truncated];old_8 1'
    expect 0 elf-prof --root root --perf-map perf-8.map --pid 7,8,9 perf.data
    assert_equal "$output" $'vm;[truncated];given 2\nvm;[truncated];of_7 1'
}
