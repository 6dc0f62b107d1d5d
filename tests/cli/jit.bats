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

@test "a jitdump names each sample by what lay there at its time, in either byte order" {
    for order in '<' '>'; do
        write_recording <<PYTHON
records.clear(); settings.update(order="$order"); event("cpu-clock", 1, flags=[MONOTONIC]); start(7)
mmap(7, 0x5000, 4096, 0, "/gone/jit-7.dump")
jitdump("jit-7.dump", jit_lines(CODE, (CODE, 10, b"a.js"), (CODE + 8, 11, b"\xff")), jit_load(2000, CODE, "first", index=1),
        (99, 0, b"unknown"), jit_move(3000, CODE, CODE + 64, 1), jit_load(4000, CODE, "second", index=2))
sample(7, USER, CODE)
at(2500); sample(7, USER, CODE + 7); fork(8, 7)
at(4500); sample(7, USER, CODE); sample(7, USER, CODE + 72); sample(8, USER, CODE)
PYTHON
        expect 0 elf-prof --json perf.data
        assert_equal "$(jq -r '.stack[0] | "\(.symbol):\(.frames[0].source):\(.frames[0].line)"' <<<"$output" | xargs)" \
            'null:null:null first:a.js:10 second:null:null first:a.js:11 first:a.js:10'
        assert_lacks "$stderr" overlap
    done
}

@test "a jitdump's times may be cycles; with another clock it says that entries overlap" {
    script='mmap(7, 0x5000, 4096, 0, "/jit-7.dump"); at(1100); sample(7, USER, CODE + 8); at(1300); sample(7, USER, CODE + 8)'
    dump='jit_load(100, CODE, "first"), jit_lines(CODE, (CODE + 0x40, 1, b"a.js"), (CODE + 0x48, 2, b"a.js")), jit_load(400, CODE, "second")'

    # A nanosecond is two cycles, from 1000 on. V8 shifts its lines.
    write_recording <<<"add(79, words([1, 1, 1000])); jitdump('root/jit-7.dump', $dump, padding=0xdeadbeef, flags=1); $script"
    assert_equal "$(elf-prof --root root --lines perf.data)" $'vm;[truncated];first 1\nvm;[truncated];second:2 1'

    write_recording <<<"jitdump('root/jit-7.dump', $dump); $script"
    expect 0 elf-prof --root root perf.data
    assert_equal "$output" 'vm;[truncated];second 2'
    assert_contains "$stderr" 'perf record -k mono'
}

@test "a jitdump that is missing, cut or damaged costs only what is not there" {
    write_recording <<'PYTHON'
jitdump("whole", jit_load(1, CODE, "first"), jit_load(1, CODE + 16, "second"))
mmap(7, 0x5000, 4096, 0, "/jit-7.dump"); sample(7, USER, CODE); sample(7, USER, CODE + 16)
PYTHON
    expect 0 elf-prof --root root perf.data
    assert_contains "$stderr" 'for want of /jit-7.dump; give it by --search'

    head -c -1 whole >root/jit-7.dump
    expect 0 elf-prof --root root perf.data
    assert_equal "$output" $'vm;[truncated];[unknown] 1\nvm;[truncated];first 1'
    assert_contains "$stderr" 'some generated code is not in /jit-7.dump'

    { head -c 118 whole && head -c 100 /dev/zero; } >root/jit-7.dump
    expect 0 elf-prof --root root perf.data
    assert_contains "$output" first
    assert_contains "$stderr" '/jit-7.dump: is damaged at byte 118'

    seq 100 >root/jit-7.dump
    expect 0 elf-prof --root root perf.data
    assert_contains "$stderr" '/jit-7.dump: not a jitdump'
}

functions_of() { # ELF-STACK-OPTION...
    elf-stack --json "$@" | jq -r '.stack[] | select(.symbol // "" | test("^(step_|main$)")) |
        "\(.symbol):\(.frames[0].line):\(.method)"' | xargs
}

@test "a jitdump gives lines and unwind rules to a process, its core and its recording" {
    [[ $(uname -m) == x86_64 ]] || skip "its generated code is for x86-64"
    gcc -g -O1 "$TESTBINS/jit/compiler.c" -o compiler
    start_resident ./compiler wait
    called=$(grep -n 'generated(step_callback)' "$TESTBINS/jit/compiler.c" | cut -d: -f1)
    write_core

    for source in "-p$pid" --core=core; do
        assert_contains "$(functions_of "$source")" "step_generated:42:eh_frame main:$called:eh_frame"
    done

    need_profiling
    HOME=$PWD perf record -q -N -k mono -e cpu-clock:u --call-graph dwarf -o perf.data ./compiler
    expect 0 elf-prof perf.data
    assert_contains "$output" 'main;step_generated;step_callback '

    # perf's own files for it give the same, whatever their mode.
    (umask 077 && HOME=$PWD perf inject --jit -i perf.data -o injected.data)
    rm jit-*.dump
    assert_same "$(elf-prof injected.data | grep step_callback)" "$(grep step_callback <<<"$output")"
}

@test "GDB's JIT list gives LLVM's code its names, lines and unwind rules" {
    need clang-19 lli-19
    clang-19 -g -O1 -S -emit-llvm "$TESTBINS/jit/guest.c"
    line_of() { grep -n "/\* in $1 \*/" "$TESTBINS/jit/guest.c" | cut -d: -f1; }
    right="step_inner:$(line_of step_inner):eh_frame step_outer:$(line_of step_outer):eh_frame main:$(line_of main):eh_frame"

    for kind in orc mcjit; do
        start_resident lli-19 --jit-kind=$kind guest.ll
        tell wait
        assert_contains "$(functions_of -p "$pid")" "$right"
        expect 0 elf-sym -p "$pid" -o symbol,path "$reply"
        assert_equal "$output" $'step_outer\t[jit]'
    done

    write_core
    assert_contains "$(functions_of --core core)" "$right"
}
