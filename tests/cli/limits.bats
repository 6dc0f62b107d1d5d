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
    stop_resident
    [[ -z ${perf_map:-} ]] || rm -f "$perf_map"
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
    assert_contains "$stderr" "longer than the limit of 1 MiB"
}

@test "a section that claims to unpack to a terabyte is refused" {
    objcopy --compress-debug-sections=zlib app
    offset=$(readelf -SW app | sed -n 's/.*\.debug_info *PROGBITS *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
    printf '\0\0\0\0\0\1' | dd of=app bs=1 seek=$((0x$offset + 8)) conv=notrunc status=none

    expect 0 confined 400 elf-sym -j 1 -e app -o symbol "$(vaddr_of app main)"
    assert_equal "$output" main
    assert_contains "$stderr" ".debug_info: unpacks to more than the limit of 16 GiB"
}

@test "a file that unpacks past the limit is refused" {
    need zstd
    truncate -s 256M hole
    zstd -q -1 app hole
    cat app.zst hole.zst{,,,}{,,,}{,,,} >large.zst

    expect 2 confined 400 elf-sym -j 1 -e large.zst 0
    assert_contains "$stderr" "large.zst: unpacks to more than the limit of 16 GiB"

    # With no size to go by, memory ends first.
    if ! is_sanitized; then
        cat app hole | zstd -1 >piped.zst
        expect 2 confined 100 elf-sym -j 1 -e piped.zst 0
        assert_contains "$stderr" "out of memory after unpacking"
        assert_contains "$stderr" "limit of 16 GiB"
    fi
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
    assert_contains "$stderr" "nested deeper than the limit of 1024"
}

@test "a name that demangles without bound stays mangled" {
    name=_Z1f1aI1bS0_E
    for digit in {1..9} {A..Z}; do name+=S_IS${digit}_S${digit}_E; done
    echo "void $name(void) {}" | gcc -shared -xc - -o names.so

    expect 0 confined 400 elf-sym -j 1 -e names.so -o symbol "$(vaddr_of names.so "$name")"
    assert_same "$output" "$name"
    assert_contains "$stderr" "not demangled: it would be longer than the limit of 1 MiB"
}

@test "a long mangled name stays mangled" {
    name=_ZN$(printf '3abc%.0s' {1..4100})1fEv
    echo "void $name(void) {}" | gcc -shared -xc - -o names.so

    expect 0 confined 400 elf-sym -j 1 -e names.so -o symbol "$(vaddr_of names.so "$name")"
    assert_same "$output" "$name"
    assert_contains "$stderr" "not demangled: it is longer than the limit of 16 KiB"
}

@test "a name past the limit is cut short, in the symbols, the debug entries and the stubs" {
    printf 'void in_@(void); int out_@(void) { in_@(); return 1; }\n#line 1 "@"\nvoid far(void) {}\n' |
        python3 -c 'print(open(0).read().replace("@", "a" * (1 << 20) + "a"))' | gcc -g -fPIC -shared -xc - -o long.so

    for _ in cold warm; do
        expect 0 confined 400 elf-sym -j 1 -e long.so -o symbol,line \
            "$(nm long.so | awk '/ T out_/ { print $1 }')" "$(vaddr_of long.so far)"
        [[ $output == out_aaa*a...$'\t1\nfar\t'* ]]
        assert_contains "$stderr" "long.so: a symbol's name is longer than the limit of 1 MiB"
        assert_contains "$stderr" "a name or a path is longer than the limit of 1 MiB"
    done

    expect 0 confined 400 elf-plt -o name long.so
    assert_contains "$output" aaa...@plt
    assert_contains "$stderr" "long.so: a symbol's name is longer than the limit of 1 MiB"
}

@test "symbols that would not fit in an index are refused" {
    { seq 5000 | sed 's/.*/short_&: nop/' && head -c 1000000 /dev/zero | tr '\0' a && echo ': nop'; } | as -o wide.o

    # Each symbol is given another ending of the one long name.
    python3 - "$(readelf -SW wide.o | sed -n 's/.* SYMTAB *[0-9a-f]* \([0-9a-f]*\).*/\1/p')" <<'PYTHON'
import struct, sys
data, table = bytearray(open("wide.o", "rb").read()), int(sys.argv[1], 16)
long_name, = struct.unpack_from("<I", data, table + 24 * 5001)
for number in range(1, 5001):
    struct.pack_into("<I", data, table + 24 * number, long_name + number)
open("wide.o", "wb").write(data)
PYTHON

    expect 2 confined 400 elf-sym -j 1 -e wide.o 0
    assert_contains "$stderr" "wide.o: its index would pass the limit of 4 GiB"
}

@test "too many mappings are refused" {
    expect 2 confined 600 elf-base --maps <(yes '1000-2000 r-xp 0 0:0 0') 1000
    assert_contains "$stderr" "more than the limit of $((1 << 22)) mappings"
}

@test "a perf map past the limit is not read" {
    build_resident resident
    start_resident ./resident
    tell allocate
    perf_map=/tmp/perf-$pid.map
    truncate -s 3G "$perf_map"

    expect 1 confined 400 elf-sym -j 1 -p "$pid" "$reply"
    assert_contains "$stderr" "$perf_map: larger than the limit of 2 GiB"
}

@test "a package, and a compressed module in one, past their limits" {
    need zstd
    mkdir -p root/lib/modules
    truncate -s 65G hole
    tar -cS hole >sparse.tar

    expect 1 confined 400 elf-verify -j 1 sparse.tar
    assert_contains "$stderr" "sparse.tar: unpacks to more than the limit of $((64 << 30)) bytes"

    truncate -s 64M hole
    zstd -q -1 app hole
    cat app.zst hole.zst{,,,}{,,,} >root/lib/modules/large.ko.zst

    expect 1 confined 400 elf-verify -j 1 root
    assert_contains "$output" "unpacks to more than the limit of $((1 << 30)) bytes"
}

@test "running out of memory is a message, and never another answer" {
    ! is_sanitized || skip "ASan cannot run under ulimit -v"
    cp "$BUILD/bin/elf-sym" large
    nm -S large | awk '$3 ~ /^[tT]$/ { print $1 }' >vaddrs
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
