#!/usr/bin/env bats
# elf-prof beside perf on real programs.

load ../cli/helpers

setup() {
    common_setup
    need_profiling
    recordings=$ELFBOX_CORPUS/recordings
}

@test "99% of the stacks that perf walks to the end are the same" {
    for name in python cxx build; do
        "$BATS_TEST_DIRNAME/recordings" "$recordings" $name.data
        expect 0 "$BATS_TEST_DIRNAME/perf_stacks.py" "$recordings/$name.data"
        echo "# $name: $output" >&3
    done
}

# Each sample's JavaScript functions.
script_frames() { # RECORDING
    elf-prof --json "$1" | jq -c '[.time, (.stack[] | select(.symbol // "" | startswith("JS:")) | .symbol)]'
}

@test "node's jitdump gives the names that perf inject does" {
    need node
    echo 'function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); } fib(36);' >fib.js
    HOME=$PWD perf record -q -N -k mono -e cpu-clock:u -g -o perf.data node --perf-prof fib.js
    script_frames perf.data >direct

    HOME=$PWD perf inject --jit -i perf.data -o injected.data
    rm jit-*.dump
    assert_same_files direct <(script_frames injected.data)
    (($(grep -c 'fib ' direct) * 4 > $(wc -l <direct)))
    echo "# $(grep -c JS: direct) of $(wc -l <direct) samples have JavaScript frames" >&3
}

@test "Python's jitdump names its functions, and its rules lead through them" {
    python=${PYTHON_WITH_JITDUMP:-python3}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 13))' || skip "PYTHON_WITH_JITDUMP names Python 3.13 or newer"

    printf 'def inner():\n    for i in range(5000000): pass\ndef outer(): inner()\nouter()\n' >loop.py
    HOME=$PWD perf record -q -N -k mono -e cpu-clock:u -F 999 --call-graph dwarf,32000 -o perf.data "$python" -X perf_jit loop.py
    expect 0 elf-prof perf.data
    rm "$(elf-prof --json perf.data | grep -om 1 '/tmp/jit-[0-9]*\.dump' | head -n 1)"

    grep -q ';_start;.*;py::<module>:.*;py::outer:.*;py::inner:' <<<"$output"
    assert_lacks "$(grep py::inner <<<"$output")" '[truncated]'
}

@test "the shares of page faults, a tracepoint and two events are perf report's" {
    gcc -g -O1 "$TESTBINS/profiled/faults.c" -o faults
    for events in page-faults sched:sched_stat_runtime cpu-clock,page-faults; do
        HOME=$PWD perf record -q -N -e $events -F 2000 -o perf.data ./faults || skip "this user may not record $events"
        expect 0 "$PROJECT/tests/cli/perf_shares.py" perf.data
        echo "# ${output//$'\n'/; }" >&3
    done
}
