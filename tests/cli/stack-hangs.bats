#!/usr/bin/env bats
# What threads wait for, and Python's frames, in cores and in running processes; and the manual.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stack
load causes

setup_file() {
    common_setup
    need gcc
    gcc -O2 -g -w -pthread -D_GNU_SOURCE "$TESTBINS/causes/locks.c" -o locks
}

setup() {
    common_setup
    export ELFBOX_CACHE=$BATS_FILE_TMPDIR/.cache
    cp "$BATS_FILE_TMPDIR/locks" .
}

teardown() {
    [[ -z ${pid:-} ]] || kill -KILL "$pid" 2>/dev/null || true
}

need_ptrace() {
    [[ $EUID == 0 || $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [123] ]] ||
        skip "this machine allows no ptrace of other processes"
}

# Leaves it waiting, as $pid, and what it printed in `printed`.
start_waiting() { # COMMAND...
    need_ptrace
    mkfifo out
    "$@" >out 3>&- &
    pid=$!
    sed /^waiting/q out >printed
}

# NAMES has a thread's name and its ID on each line.
assert_waits() { # NAMES
    assert_same_files - <(jq -r --rawfile names "$1" '
        def name: tostring as $id | $names | capture("(?<name>\\w+) \($id)\n").name // "-";
        select(.waits_for) | "\(.thread | name) \(.waits_for | "\(.name) \(.thread | name)") \(.deadlock)"' \
        <<<"$output" | sort) <<'RIGHT'
audit prices reprice true
bystander accounts pay false
discount prices reprice false
heir orphan - false
patient null browse false
pay journal audit true
publish catalog - false
relock own relock true
reprice accounts pay true
RIGHT
}

names_of_threads() { # PID
    for task in /proc/"$1"/task/*; do
        echo "$(<"$task/comm") ${task##*/}"
    done
}

@test "a core shows each lock, its holder and each deadlock" {
    need_cores
    dump locks abort
    expect 0 elf-stack --json core
    assert_waits dump.log
    assert_equal "$(jq -r 'select(.descriptor == 57) | .syscall' <<<"$output")" write

    expect 0 elf-stack --group core
    assert_equal "$(grep -c '^Deadlock: ' <<<"$output") $(grep -c ': deadlock$' <<<"$output")" "2 4"
    assert_contains "$output" "\`catalog\`, which 1 reader holds"
    assert_contains "$output" "\`orphan\`, which was left locked"
}

@test "so does a running process, even when one thread is asked for" {
    start_waiting ./locks
    expect 0 elf-stack --json "$pid"
    assert_waits printed
    assert_equal "$(jq -r 'select(.joins) | .joins' <<<"$output")" "$(awk '$1 == "send_all" { print $2 }' printed)"
    assert_equal "$(jq -r 'select(.name == "send_all") | "\(.syscall) \(.file)"' <<<"$output")" \
        "write $(readlink "/proc/$pid/fd/57")"

    for thread in pay "$(awk '$1 == "pay" { print $2 }' printed)"; do
        expect 0 elf-stack --json --max-frames 1 --thread "$thread" "$pid"
        assert_equal "$(jq -c '[.name, .deadlock, (.stack | length)]' <<<"$output")" '["pay",true,1]'
    done
    expect 1 elf-stack --thread nobody "$pid"

    kill -STOP "$pid"
    until grep -q 'State:.T' "/proc/$pid/status"; do sleep 0.02; done
    assert_equal "$(elf-stack --json --thread "$pid" "$pid" | jq -r .state)" T
}

@test "a deadlock of C++ is blamed on the program's own function, however it was linked" {
    need g++
    cat >twice.cc <<'SOURCE'
#include <mutex>
#include <thread>
#include <unistd.h>
std::mutex books;
void audit() { std::lock_guard<std::mutex> again(books); }
int main() {
    std::thread([] {}).join();
    std::lock_guard<std::mutex> first(books);
    write(1, "waiting\n", 8);
    audit();
}
SOURCE
    for flags in -O0 '-O2 -static'; do
        # shellcheck disable=SC2086 # several words
        g++ -g -w -pthread $flags twice.cc -o twice
        start_waiting ./twice
        until grep -q 'State:.S' "/proc/$pid/status"; do sleep 0.02; done

        expect 0 elf-stack --debug-dir /nonexistent "$pid"
        assert_contains "$output" $'Signature: deadlock audit < main\n'
        assert_equal "$(grep -o 'twice\.cc:[0-9]*.* <-- here' <<<"$output" | cut -d: -f2)" 5

        kill -KILL "$pid"
        rm out
    done
}

@test "in a PID namespace, holders have the IDs that we see" {
    need_namespaces -Urpf
    start_waiting unshare -Urpf --mount-proc --kill-child ./locks
    inner=$(pgrep -P "$pid")

    names_of_threads "$inner" >names
    expect 0 elf-stack --json "$inner"
    assert_waits names
}

@test "Python's frames are those of its own traceback, in a core" {
    need_cores
    assert_python_crash /usr/bin/python3

    mv dumping/objects core.addresses
    expect 0 python3 "$BATS_TEST_DIRNAME/mutate.py" "${MUTANTS:-10}" core <<<'elf-stack --debug-dir /nonexistent --group {}'
}

@test "and in a running process, where --group keeps different scripts apart" {
    start_waiting /usr/bin/python3 "$TESTBINS/causes/frames.py" wait
    expect 0 elf-stack --json --debug-dir /nonexistent "$pid"
    assert_python_frames truth

    expect 0 elf-stack --debug-dir /nonexistent "$pid"
    assert_contains "$output" $'\t深さ\t'"$TESTBINS/causes/frames.py:"
}

@test "a Python of an unknown version says so" {
    need_cores
    gcc -x c -o python4 - <<'SOURCE'
const unsigned long Py_Version = 0x040100f0;
char _PyRuntime[4096];
void Py_GetVersion(void) {}
int main(void) { *(volatile int *)0 = 1; }
SOURCE
    dump python4 none
    expect 0 elf-stack --json core
    assert_contains "$stderr" 'Python 4.1 is unknown'
}

@test "the examples of elf-stack(1), and the recipes for crashes and hangs" {
    need_cores
    need_ptrace
    need g++ jq
    cp "$TESTBINS"/manual/{billing.cc,serve.py} .
    g++ -g -pthread "$PWD/billing.cc" -o billing
    mkdir cores

    crash() { # CORE COMMAND...
        (ulimit -c unlimited -s 1024 && "${@:2}"; :) 2>/dev/null || true
        mv core "$1"
    }
    crash python.core /usr/bin/python3 serve.py
    crash null.core ./billing --total
    for number in 1 3 4; do crash cores/$number ./billing --total; done
    crash cores/2 ./billing
    cp cores/2 core

    ./billing --pay 3>&- &
    pid=$!
    until elf-stack "$pid" 2>/dev/null | grep -q ^Deadlock; do sleep 0.02; done

    check_examples man/elf-stack.1.scd --replace 4711 "$pid" --skip vmcore
    check_examples docs/recipes/core-dump.md
    check_examples docs/recipes/hang.md --replace 4711 "$pid"
}
