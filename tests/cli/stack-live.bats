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
    mkfifo in out
    "$BATS_FILE_TMPDIR/app" "$1" <in >out 3>&- &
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

@test "a thread that cannot be stopped is given up, and says so" {
    start_scene vfork
    await_state D
    expect 1 elf-stack -p "$pid" --json
    assert_contains "$(jq -r .error <<<"$output")" "state D"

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
