#!/usr/bin/env bats
# Why a program died: the cause, its last words and its signature. tests/real has the other machines.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stack
load causes

setup_file() {
    common_setup
    build_faults app gcc
}

setup() {
    common_setup
    need_cores
    export ELFBOX_CACHE=$BATS_FILE_TMPDIR/.cache
    cp "$BATS_FILE_TMPDIR/app" .
}

need_x86() {
    [[ $(uname -m) == x86_64 ]] || skip "only x86 has these faults"
}

@test "each bad access has its cause" {
    assert_cause app null null_pointer 'a null pointer'
    assert_cause app member null_pointer "at offset $(printf %#x 20000)"
    assert_cause app library null_pointer 'a null pointer'
    assert_cause app call null_pointer 'a call through'
    assert_cause app wild bad_address 0xbad0bad0
    assert_cause app data not_executable '(data, in '
    assert_cause app constant read_only '(constant, in '
    assert_cause app file past_end_of_file 'table.db, at offset 5000'
    assert_cause app leap stack_overflow 'one large frame'
    assert_cause app overflow stack_overflow '256 KiB' parse_
}

@test "where x86 tells no address or no reason, the instruction does" {
    need_x86
    assert_cause app poison bad_address 'general protection fault: an access to 0x4141414141414141'
    assert_cause app divide division_by_zero 'an integer division by zero'
    assert_cause app quotient arithmetic 'by -1 overflowed'
    assert_cause app trap illegal_instruction __builtin_trap
}

@test "signals that were sent, and each reason to abort" {
    assert_cause app sent sent 'SIGSEGV was sent by'
    assert_contains "$output" "process $(awk '$1 == "sender" { print $2 }' dump.log),"
    assert_cause app raise raised 'SIGSEGV to itself'
    assert_cause app seccomp seccomp getppid
    assert_cause app abort abort 'abort() was called'
    assert_cause app assert assertion 'sink == 1'
    assert_cause app free heap_corruption 'double free'
    assert_cause app smash stack_smashing 'stack smashing'
}

@test "abort() in a container's process 1 ends in a trap, and is an abort all the same" {
    need_namespaces -Urpf

    # unshare passes the signal on to itself, and must leave no core of its own.
    for scene in abort:abort assert:assertion; do
        (ulimit -Sc 0 && unshare -Urpf prlimit --core=unlimited ./app "${scene%:*}"; :) &>log || true
        assert_equal "$(elf-stack --json core | jq -r .cause)" "${scene#*:}"
        rm core
    done
}

@test "glibc's message is found in a program that is static and stripped" {
    build_faults bare gcc -static -s
    explain bare free
    assert_equal "$(jq -r .cause <<<"$output")" heap_corruption
    mv core free.core

    explain bare assert
    assert_contains "$(jq -r .cause_text <<<"$output")" 'sink == 1'
    assert_equal "$(elf-stack --summary -o count core free.core | xargs)" '1 1'
}

@test "a crash handler hides neither the first fault nor its thread" {
    for handler in info bare late twice; do
        assert_cause app $handler-wild bad_address 0xbad0bad0
        assert_first_fault SIGSEGV 0xbad0bad0
    done

    assert_cause app late-file past_end_of_file table.db
    assert_cause app bare-assert assertion 'sink == 1'
    assert_first_fault SIGABRT null
    assert_cause app info-overflow stack_overflow 'stack overflow' parse_

    assert_cause app reporter bad_address 0xbad0bad0 step_wild
    expect 0 elf-stack --json core
    assert_equal "$(jq -c '[.signal_name, .name]' <<<"$output" | xargs)" "[SIGABRT,null] [null,app]"

    assert_cause app mended abort 'abort() was called' step_abort
    assert_first_fault null null
}

@test "--registers has those of the end, and those of the first fault" {
    dump app info-wild
    expect 0 elf-stack --json --registers core
    assert_equal "$(jq '(.registers | .rip // .pc) == .stack[0].address' <<<"$output")" true
    assert_equal "$(jq '(.first_fault.registers | .rip // .pc) == .stack[.culprit].address' <<<"$output")" true
    assert_contains "$(elf-stack --registers core | sed -n '/first signal:$/,$p')" ' 0xbad0bad0'
}

@test "an uncaught exception's type and message, and no exception that is not the cause" {
    need g++
    g++ -O1 -w -pthread "$TESTBINS/causes/throws.cc" -o throws
    assert_exceptions throws
    assert_thrown throws what shop::own_text 'a text of its own'

    dump throws plain
    assert_contains "$(elf-stack core)" 'step_plain(std::string const&)'
}

@test "Go's panics and fatal errors, stripped" {
    need go
    cp -r "$TESTBINS/causes/go" source
    (cd source && go build -ldflags='-s -w' -o ../panics .)
    export GOTRACEBACK=crash STACK_KB=1024

    assert_cause panics goroutine panic 'panic: item 7 is sold out' main.step_error
    assert_cause panics index panic 'index out of range [5] with length 2'
    assert_cause panics fatal panic 'fatal error: sync: unlock of unlocked mutex'
    assert_cause panics nil null_pointer 'nil pointer dereference'
    assert_first_fault SIGSEGV 0x8
}

@test "one bug has one signature in every build, and no other bug has it" {
    mkdir cores
    build_faults other gcc -O0 -no-pie

    for program in app other; do
        for scene in assert free abort wild info-wild overflow; do
            dump $program $scene
            mv core cores/$scene.$program
        done
    done
    echo 'no core' >cores/notes

    expect 1 elf-stack --summary --json cores/*
    assert_contains "$stderr" cores/notes
    assert_equal "$(jq -r '"\(.count) \(.cause) \([.cores[] | sub(".*[/-]"; "") | sub("\\..*"; "")] | unique[])"' <<<"$output")" \
        "4 bad_address wild
2 abort abort
2 assertion assert
2 heap_corruption free
2 stack_overflow overflow"

    expect 0 elf-stack --summary cores/overflow.*
    assert_equal "$output" $'2\tstack_overflow parse_expression, parse_factor, parse_term\tcores/overflow.app'
    assert_same "$(elf-stack --json --max-frames 1 cores/free.app | jq -r .signature)" \
        "$(elf-stack --summary -o signature cores/free.other)"
}

@test "the text marks the culprit, has the whole command, and sums up a recursion" {
    long=--config=$(printf 'c%.0s' {1..90})-null
    dump app "${long//-/_}-assert"
    expect 0 elf-stack core
    assert_contains "$output" "Command: ../app ${long//-/_}-assert"$'\n'
    assert_equal "$(grep -e '<-- here' <<<"$output" | cut -f3)" step_assert
    assert_lacks "$output" __GI_
    assert_equal "$(grep '^#' <<<"$output" | grep -F /../)" ""

    dump app overflow
    expect 0 elf-stack core
    ((${#lines[@]} < 100))
    assert_contains "$output" step_overflow

    hidden=$(grep -oP '\d+(?= frames of recursion)' <<<"$output")
    shown=$(grep -oP '^#\d+' <<<"$output" | sort -u | wc -l)
    assert_same "$((hidden + shown))" "$(elf-stack --json core | jq '.stack | length')"
}

@test "a missing debug file, and a walk that stops, are each told once" {
    strip app
    dump app wild
    expect 0 elf-stack core
    assert_equal "$(grep -c "app (build ID $(build_id_of app))" <<<"$stderr")" 1

    truncate -s $(($(stat -c %s core) / 2)) core
    assert_equal "$(elf-stack core 2>&1 | grep -c 'past the end of the core')" 1
}

@test "operands are told apart by what they are" {
    dump app null
    mkdir moved
    mv app moved
    elf-stack --no-cache --symbols-only --core core -e moved/app >right

    assert_same_files right <(elf-stack --no-cache --symbols-only moved/app core)
    mv core 4194305
    assert_same_files right <(elf-stack --no-cache --symbols-only 4194305 moved/app)

    expect 2 elf-stack moved/app
    assert_contains "$stderr" 'is a program'
    expect 2 elf-stack 4194305 4194305
    assert_contains "$stderr" --summary
    expect 2 elf-stack --crashed $$
}
