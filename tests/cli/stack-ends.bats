#!/usr/bin/env bats
# elf-stack says "complete", "gap" and "damaged" only when they are true.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stack

setup() {
    common_setup
    need_cores
}

assert_origin() { # SCENE STATUS FUNCTIONS
    dump origins "$1"
    run --separate-stderr elf-stack --core core --json --symbols-only
    assert_equal "$1: $(own_functions <<<"${lines[0]}")" "$1: $3" || fail "$stderr" || return
    [[ $2 == any ]] || assert_equal "$1: $status" "$1: $2"
}

@test "a fiber that was made by hand and a thread that has just been born are complete" {
    build_origins
    assert_origin fiber-zero 0 "fault fiber"
    assert_origin fiber-finish 0 "fault fiber"
    assert_origin newborn any ""
    assert_equal "$(jq '.stack | length' <<<"${lines[0]}")" 1
}

@test "a stack that was overwritten with zeros is damaged, whoever's it is" {
    build_origins
    for scene in zeroed zeroed-thread zeroed-fiber; do
        assert_origin $scene 1 "fault clear !"
        assert_contains "$stderr" damaged
    done
}

@test "no stack is complete and wrong after a return address was overwritten" {
    need python3
    [[ $(uname -m) == x86_64 ]] || skip "the cores are read as x86-64's"
    build_scenes app gcc
    dump app abort
    python3 "$BATS_TEST_DIRNAME/smash.py" 40 core
}

@test "nor when it was changed to that of another call into a library" {
    need python3 objdump
    [[ $(uname -m) == x86_64 ]] || skip "the calls are read as x86-64's"
    gcc -O1 -no-pie -fno-pie -Wl,-z,lazy -x c -o app - <<'SOURCE'
#include <signal.h>
#include <unistd.h>
int main(void) { getppid(); raise(SIGABRT); getuid(); return 0; }
SOURCE
    dump app none
    expect 0 elf-stack --json core
    assert_equal "$(jq .complete <<<"$output")" true

    after_call() { objdump -d app | awk -v name="<$1@plt>" 'found { print "0x" $1; exit } /call/ && $NF == name { found = 1 }' | tr -d :; }

    # The first has been bound, and the second was never called.
    for other in getppid getuid; do
        python3 -c 'import sys
old, new = (int(word, 16).to_bytes(8, "little") for word in sys.argv[1:])
open("changed", "wb").write(open("core", "rb").read().replace(old, new))' "$(after_call raise)" "$(after_call $other)"
        expect 0 elf-stack --json changed
        assert_equal "$(jq -c '[.complete, (.stack[] | select(.gap) | .symbol)]' <<<"$output")" '[false,"main"]'
    done
}

@test "a caller that the frame pointer skips is restored from the code, or else is a gap" {
    build_origins -fno-omit-frame-pointer
    assert_origin returns 0 "fault run outer main"

    assert_origin jumps 0 "fault outer main !"
    assert_equal "$(jq -r '.stack[] | select(.gap) | .symbol' <<<"$output")" step_outer
}

@test "x86 code with no CFI and no frame pointers is walked, with symbols and without" {
    [[ $(uname -m) == x86_64 ]] || skip "this is x86's"
    build_scenes app gcc -g0 -fno-asynchronous-unwind-tables -fomit-frame-pointer
    assert_scenes app plain signal timer abort noreturn threads

    dump app signal
    elf-stack --core core -o address >named
    strip app
    assert_same_files named <(elf-stack --core core -o address --no-cache)
}

@test "frame pointers lead through a library that is gone" {
    echo 'volatile int sunk; void each(void (*visit)(void)) { visit(); sunk++; }' >each.c
    cat >app.c <<'C'
volatile int sink, *volatile nowhere;
void each(void (*)(void));
__attribute__((noinline)) void step_fault(void) { *nowhere = 1; }
__attribute__((noinline)) void step_outer(void) { each(step_fault); sink++; }
int main(void) { step_outer(); return sink; }
C
    gcc -O1 -shared -fPIC -fno-omit-frame-pointer each.c -o libeach.so
    gcc -O1 -fno-omit-frame-pointer app.c -L. -leach -Wl,-rpath,"$PWD" -o app
    dump app any
    rm libeach.so

    run --separate-stderr elf-stack --core core --json
    assert_equal "$(own_functions <<<"$output")" "fault outer main"
}

@test "Go's calls into the vDSO lead back to the goroutine" {
    need go
    cat >clock.go <<'GO'
package main

import "time"

//go:noinline
func step_stamp() {
	for println("waiting"); !time.Now().IsZero(); {
	}
}

func main() { step_stamp() }
GO
    CGO_ENABLED=0 go build -o clock clock.go
    mkfifo said
    GODEBUG=asyncpreemptoff=1 ./clock 2>said 3>&- &
    read -r <said

    for _ in {1..20}; do
        elf-stack -p $! --json --symbols-only 2>>errors || true
    done >threads
    kill $!

    ! grep -q 'ptrace\|Yama' errors || skip "this machine allows no ptrace of other processes"
    jq -c 'select(any(.stack[]; .path == "[vdso]") and any(.stack[]; .symbol // "" | startswith("time.now")))' threads >in-vdso
    [[ -s in-vdso ]] || skip "no look found it in the vDSO"
    assert_equal "$(jq '.complete and any(.stack[]; .symbol == "main.step_stamp")' in-vdso | sort -u)" true
}

@test "a core that was packed with zstd --long is read" {
    need zstd
    build_scenes app gcc
    dump app plain
    zstd -q --long=31 <core >core.zst
    assert_same_files <(elf-stack --core core -o address) <(elf-stack --core core.zst -o address)
}
