#!/usr/bin/env bats
# elf-stack on running processes, which must be none the worse for it.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stack

setup_file() {
    common_setup
    build_scenes app gcc
}

setup() {
    common_setup
    export ELFBOX_CACHE=$BATS_FILE_TMPDIR/.cache
    [[ $EUID == 0 || $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [123] ]] ||
        skip "this machine allows no ptrace of other processes"
}

teardown() {
    [[ -z ${pid:-} ]] || kill -KILL "$pid" 2>/dev/null || true
    exec 5>&-
}

# Leaves it waiting, as $pid. Closing descriptor 5 ends its input.
start_scene() { # SCENE
    start_program "$BATS_FILE_TMPDIR/app" "$1"
}

start_program() { # COMMAND...
    mkfifo in out
    "$@" <in >out 3>&- &
    pid=$!
    exec 5>in
    read -r <out
}

state() {
    awk '$1 == "State:" { print $2 }' "/proc/$pid/status"
}

await_state() { # LETTER
    for _ in {1..200}; do
        [[ $(state) != "$1" ]] || return 0
        sleep 0.02
    done
    fail "the state is $(state), not $1"
}

@test "each of a crowd of threads has its stack, and the process runs on" {
    start_scene crowd
    expect 0 elf-stack -p "$pid" --json
    assert_equal "$(jq .thread <<<"$output" | sort)" "$(ls "/proc/$pid/task")"
    assert_equal "$(grep -c '"step_idle"' <<<"$output")" 64
    assert_equal "$(own_functions <<<"${lines[0]}")" "threads outer main"

    await_state S
    assert_contains "$(elf-stack -p "$pid" --group)" "64 threads: "
}

@test "a handler on an alternate stack leads back to the stack that it interrupted" {
    start_scene handling
    await_state S
    expect 0 elf-stack -p "$pid" --json
    assert_equal "$(own_functions <<<"$output")" "$(scene_stack handling)"
}

@test "a stopped process stays stopped" {
    start_scene handling
    kill -STOP "$pid"
    await_state T
    expect 0 elf-stack -p "$pid"
    sleep 0.1
    assert_equal "$(state)" T

    kill -CONT "$pid"
    await_state S
}

@test "no signal is lost while threads come and go, even when we are killed" {
    start_scene busy
    for turn in {1..25}; do
        run elf-stack -p "$pid" --json --symbols-only
        ((status < 2))
        assert_contains "$output" '"step_churn"'
        timeout -s KILL "0.00$((turn % 9 + 1))" elf-stack -p "$pid" &>/dev/null || true
    done

    exec 5>&-
    wait "$pid"
}

@test "processes that exec, fork, exit, load, start threads and wait come to no harm" {
    need python3
    build_restless
    python3 "$BATS_TEST_DIRNAME/stress.py" 130
}

@test "a timed wait is walked without a stop, whether or not its callers keep frame pointers" {
    [[ $(uname -m) == x86_64 ]] || skip "a sleeping thread's frame pointer is worked out only on x86"
    build_restless -O0
    start_program ./restless recv sigwait poll write
    sleep 0.05

    expect 0 elf-stack -p "$pid" --json
    assert_equal "$(jq -r '[.stack[].symbol | values | select(startswith("step_"))] | join(" ")' <<<"$output" | sort | xargs)" \
        "step_poll step_repeat step_recv step_repeat step_sigwait step_repeat step_write step_repeat"
}

@test "stacks with no guard pages between them are copied once each" {
    need /usr/bin/time
    ! is_sanitized || skip "a sanitizer's memory hides ours"
    build_origins
    start_program ./origins unguarded

    /usr/bin/time -f %M -o peak elf-stack -p "$pid" --symbols-only -o symbol >symbols
    assert_equal "$(grep -c step_idle symbols)" 300
    (($(<peak) < 60000))
}

@test "io_uring's threads have no frames, and are not called damaged" {
    build_origins
    start_program ./origins uring
    grep -q iou- "/proc/$pid"/task/*/comm || skip "this kernel has no io_uring"

    expect 0 elf-stack -p "$pid" --json
    assert_equal "$(jq -c 'select(.name | startswith("iou-")) | [.complete, .stack]' <<<"$output")" "[true,[]]"
}

@test "a stack whose page a stopped thread would serve blocks nobody" {
    build_origins
    start_program ./origins userfault
    [[ $REPLY == waiting ]] || skip "this machine allows no userfaultfd"

    run timeout 60 elf-stack -p "$pid" -o symbol
    ((status < 2))
    assert_contains "$output" step_serve
    await_state S
}

@test "a thread that cannot be stopped is given up, and says so" {
    start_scene vfork
    await_state D
    expect 1 elf-stack -p "$pid" --json
    assert_contains "$(jq -r .error <<<"$output")" "state D"

    exec 5>&-
    wait "$pid"
}

@test "SIGTERM ends a look that waits for a thread, and lets the process go" {
    start_scene vfork
    await_state D

    elf-stack -p "$pid" &>/dev/null 3>&- 5>&- &
    while [[ -d /proc/$! ]] && grep -q 'TracerPid:.0' "/proc/$pid/status"; do :; done
    kill -TERM $! || skip "the look was over too soon"
    wait $! || (($? == 143)) || skip "the look was over too soon"

    grep -q 'TracerPid:.0' "/proc/$pid/status"
    exec 5>&-
    wait "$pid"
}

@test "a refusal says why" {
    need strace setpriv
    start_scene handling

    if ((EUID == 0)); then
        expect 2 setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/6 --no-cache -p "$pid" 6<"$BUILD/bin/elf-stack"
        assert_contains "$stderr" "user"
    fi

    strace -qq -o /dev/null -p "$pid" 3>&- &
    until grep -q "TracerPid:.$!" "/proc/$pid/status"; do sleep 0.02; done
    expect 2 elf-stack -p "$pid"
    assert_contains "$stderr" "$!"

    expect 2 elf-stack -p 4194305
}
