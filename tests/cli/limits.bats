#!/usr/bin/env bats
# Past a stated limit, or short of memory or descriptors, a command says so at once.

load helpers
load process

setup() {
    common_setup
    build_chain app gcc -g
}

teardown() {
    stop_asking
}

# ASan reserves terabytes of address space, so there only the time is bounded.
confined() ( # MEGABYTES COMMAND...
    is_sanitized || ulimit -v $(($1 * 1024))
    timeout 60 "${@:2}"
)

@test "an endless line costs that line only" {
    expect 1 confined 200 elf-sym -j 1 -e app --no-inlines -o symbol \
        < <(head -c 300M /dev/zero | tr '\0' 1 && echo && vaddr_of app main)

    assert_equal "$output" $'??\nmain'
    assert_contains "$stderr" "line 1: "
    assert_contains "$stderr" "longer than"
}

@test "a section that claims to unpack to a terabyte is refused" {
    objcopy --compress-debug-sections=zlib app
    offset=$(readelf -SW app | sed -n 's/.*\.debug_info *PROGBITS *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
    printf '\0\0\0\0\0\1' | dd of=app bs=1 seek=$((0x$offset + 8)) conv=notrunc status=none

    expect 0 confined 400 elf-sym -j 1 -e app -o symbol "$(vaddr_of app main)"
    assert_equal "$output" main
    assert_contains "$stderr" .debug_info
}

@test "a compressed file that is no ELF file is not unpacked to its end" {
    need zstd
    head -c 1G /dev/zero | zstd -1 >bomb

    expect 1 confined 200 elf-buildid bomb
    assert_contains "$stderr" "bomb: "
    assert_contains "$stderr" "not an ELF file"
}

@test "a cpio entry that claims a name of 4 GiB is corrupt" {
    printf '070701%088dffffffff00000000name%0512d' 0 0 >names.cpio

    expect 1 confined 400 elf-verify -j 1 -o check names.cpio
    assert_equal "$output" corrupt
}

@test "debug entries that nest without end are refused, and the symbols still serve" {
    gcc -shared "$TESTBINS/symbols/nested.s" -o nested.so

    expect 0 confined 400 elf-sym -j 1 -e nested.so -o symbol "$(vaddr_of nested.so deep)"
    assert_equal "$output" deep
    assert_contains "$stderr" "nest"
}

@test "a name that demangles without bound stays mangled" {
    name=_Z1f1aI1bS0_E
    for digit in {1..9} {A..Z}; do name+=S_IS${digit}_S${digit}_E; done
    echo "void $name(void) {}" | gcc -shared -xc - -o names.so

    expect 0 confined 400 elf-sym -j 1 -e names.so -o symbol "$(vaddr_of names.so "$name")"
    assert_same "$output" "$name"
}

@test "running out of memory is a message, and never another answer" {
    ! is_sanitized || skip "ASan cannot run under ulimit -v"
    cp "$BUILD/bin/elf-sym" large
    nm large | awk '$2 == "T" { print $1 }' >vaddrs
    elf-sym --no-cache -e large <vaddrs >answers
    grep -q run_as_elf_sym answers
    refusals=0
    ulimit -c 0

    for megabytes in {4..16} 24 32 48 64 96 400; do
        confined "$megabytes" elf-sym --version || continue # the libraries did not fit
        run --separate-stderr confined "$megabytes" elf-sym --no-cache -e large <vaddrs

        if ((status == 0)) && [[ ! $stderr ]]; then
            assert_same "$output" "$(cat answers)"
        else
            assert_contains "$stderr" memory
            refusals=$((refusals + 1))

            # libdw does not check every allocation.
            ((status <= 2)) || assert_contains "$stderr" crashed
        fi
    done
    ((refusals > 0 && status == 0))
}

@test "running out of descriptors is a message, and is not remembered" {
    build_split_chain app
    install_debug_file app.debug debug
    vaddr=$(./app | cut -f1)
    frame="app $(elf-base -e app -o offset "$vaddr")"

    # The loader needs a descriptor, and one is enough for us, so the last is taken from a running command.
    need prlimit
    start_asking elf-sym --frames --debug-dir debug --json
    ask nonsense
    prlimit --pid "$tool_pid" --nofile=3:
    ask "$frame"
    stop_asking
    assert_contains "$answer" "Too many open files"
    assert_contains "$(elf-sym --frames --debug-dir debug "$frame")" leaf

    for most in 4 5 6; do
        run bash -c "exec 3>&- 4>&- 5>&-; ulimit -n $most; elf-sym -e app --debug-dir debug $vaddr"
        [[ $output == *leaf* ]] || assert_contains "$output" "Too many open files"
    done
    assert_chain app -e app --debug-dir debug
}

@test "a file that shrinks while it is in use gives an error, not SIGBUS" {
    cp "$BUILD/bin/elf-sym" large
    grep -q '\.debug_info' large || skip_unless_ci "elfbox was built without -g"
    second=$(vaddr_of large module_open)

    coproc elf-sym --no-cache --no-inlines -e large 2>errors 3>&-
    pid=$COPROC_PID
    vaddr_of large run_as_elf_sym >&"${COPROC[1]}"
    read -r -t 60 <&"${COPROC[0]}"
    truncate -s 1000 large
    echo "$second" >&"${COPROC[1]}"

    status=0
    wait "$pid" || status=$?
    assert_equal "$status" 2
    assert_contains "$(cat errors)" "large: changed"
}

@test "--lookup takes one step for each namesake" {
    seq 200000 | sed 's/.*/twin_&: nop/' | as -o twins.o
    seq 200000 | sed 's/.*/twin_& twin/' >names
    llvm-objcopy-19 --redefine-syms names twins.o

    confined 400 elf-sym -j 1 -e twins.o --lookup -o vaddr twin >vaddrs
    assert_same_files <(seq 0 199999 | xargs printf '0x%x\n') vaddrs
}
