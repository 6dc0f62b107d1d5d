#!/usr/bin/env bats
# elf-stack's causes on other machines' cores, with other runtimes, and on real programs.
# shellcheck disable=SC2034,SC2154 # causes.bash reads the two arrays, and bats sets stderr

load ../cli/helpers
load ../cli/stack
load ../cli/causes

setup() {
    common_setup
    need_cores
}

use_emulator() { # ARCH TRIPLE
    need "qemu-$1"
    emulator=("qemu-$1" -L "/usr/$2")
    stack_options=(--root "/usr/$2")
}

assert_common_causes() {
    assert_cause app null null_pointer 'a null pointer'
    assert_cause app wild bad_address 0xbad0bad0
    assert_cause app constant read_only read-only
    assert_cause app overflow stack_overflow 'stack overflow' parse_
    assert_cause app assert assertion ssertion
    assert_cause app info-wild bad_address 0xbad0
    assert_cause app bare-wild bad_address 0xbad0bad0
    assert_first_fault SIGSEGV 0xbad0bad0
    assert_cause app mended abort 'abort() was called' step_abort
}

# qemu-user's cores have no siginfo, so each address comes from the instruction.
assert_emulated() { # ARCH TRIPLE [FLAG...]
    use_emulator "$1" "$2"
    build_faults app "$2-gcc" -static "${@:3}"
    assert_common_causes
    assert_cause app free heap_corruption 'double free'
}

@test "AArch64" {
    assert_emulated aarch64 aarch64-linux-gnu
}

@test "ARM, in both modes" {
    assert_emulated arm arm-linux-gnueabihf
    assert_emulated arm arm-linux-gnueabihf -marm
}

@test "i386" {
    assert_emulated i386 i686-linux-gnu

    ./app none || skip "this kernel runs no 32-bit programs"
    emulator=()
    assert_common_causes
}

@test "ppc64le" {
    assert_emulated ppc64le powerpc64le-linux-gnu
}

@test "s390x" {
    assert_emulated s390x s390x-linux-gnu
}

@test "musl" {
    build_faults app musl-gcc -static
    assert_cause app library null_pointer 'a null pointer'
    assert_cause app assert assertion assertion
    assert_cause app smash stack_smashing 'stack smashing'
    assert_cause app info-wild bad_address 0xbad0bad0
}

@test "exceptions of libc++, of a static libstdc++, and on AArch64 and ARM" {
    need clang++-19 aarch64-linux-gnu-g++ arm-linux-gnueabihf-g++
    clang++-19 -O2 -w -pthread -stdlib=libc++ "$TESTBINS/causes/throws.cc" -o app
    assert_exceptions app
    g++ -O0 -w -pthread -static "$TESTBINS/causes/throws.cc" -o app
    assert_exceptions app

    for machine in aarch64:aarch64-linux-gnu arm:arm-linux-gnueabihf; do
        use_emulator "${machine%:*}" "${machine#*:}"
        "${machine#*:}-g++" -O2 -g -w -pthread -static "$TESTBINS/causes/throws.cc" -o app
        assert_exceptions app
    done
}

@test "Rust's panics, with names and without" {
    need rustc
    rustc -O -C panic=abort -o app "$TESTBINS/causes/panics.rs"
    strip app -o stripped

    assert_cause app format panic 'panics.rs:7:5: item 7 is sold out'
    assert_cause app literal panic 'a literal'
    assert_cause app unwrap panic InvalidDigit
    assert_cause app overflow stack_overflow 'stack overflow'

    for scene in format literal; do
        explain stripped $scene
        mv core $scene.core
    done
    assert_contains "$output" 'a literal'
    assert_equal "$(elf-stack --summary -o count ./*.core | xargs)" '1 1'
}

@test "Go, which passes a fault in C round its threads" {
    need go
    cp -r "$TESTBINS/scenes/go" source
    (cd source && GOFLAGS=-mod=mod CGO_ENABLED=1 go build -o ../app .)
    GOTRACEBACK=crash STACK_KB=1024 assert_cause app c null_pointer 'a null pointer' step_crash
    assert_first_fault SIGSEGV 0x0
}

@test "Redis, whose handler signals the whole process" {
    need redis-server redis-cli
    (ulimit -c unlimited -s 1024 && timeout 60 redis-server --port 0 --unixsocket socket --enable-debug-command yes; :) &>log 3>&- &
    until redis-cli -s socket ping &>/dev/null; do sleep 0.1; done
    run redis-cli -s socket debug segfault
    wait

    expect 0 elf-stack --json --crashed core
    assert_equal "$(jq -r .cause <<<"$output")" read_only
    assert_first_fault SIGSEGV "$(grep -oP 'Accessing address: \K\w+' log)"
}

# PYTHONS names more interpreters, such as conda-forge's of each version.
@test "each Python's frames" {
    need python3.11d
    for python in "$(command -v python3.11d)" ${PYTHONS:-}; do
        assert_python_crash "$python"
    done
}
