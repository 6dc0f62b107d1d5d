#!/usr/bin/env bats
# One stack, seen through every source of addresses, gets the same names from each.
# shellcheck disable=SC2154 # bats sets output and stderr

load helpers
load process

SOURCES=$TESTBINS/sources

setup_file() {
    local flags=(-g -O1 -w -fno-omit-frame-pointer) name

    common_setup
    gcc "${flags[@]}" -Wl,--build-id=sha1 "$SOURCES/sources.c" -o sources

    for name in library:sha1 zip:sha1 deleted:sha1 no_id:none; do
        gcc "${flags[@]}" -shared -fPIC -nostdlib "-DNAME=in_${name%:*}" "-Wl,--build-id=${name#*:}" \
            "$SOURCES/relay.c" -o "${name%:*}.so"
    done
    mv no_id.so no-id.so
    echo "bundle.apk $(build_apk bundle.apk zip.so) $(vaddr_of zip.so in_zip)" >arguments
    rm zip.so
}

# A file that is deleted can be named afterwards only from a copy, which `kept` holds.
setup() {
    common_setup
    [[ $(uname -m) =~ x86_64|aarch64 ]] || skip "the program generates no code for this machine"
    cp "$BATS_FILE_TMPDIR"/{sources,*.so,bundle.apk} .
    install -D deleted.so kept/deleted.so
    read -ra arguments <"$BATS_FILE_TMPDIR/arguments"
}

teardown() {
    end_program
    rm -f "/tmp/perf-${pid:-none}.map"
}

# Sets $pid, and $returns, innermost first.
start_program() {
    mkfifo ready
    ./sources "${arguments[@]}" >ready 3>&- &
    running=$!
    read -ra returns <ready
    pid=${returns[0]}
    returns=("${returns[@]:1}")
}

end_program() {
    [[ ${running:-} ]] || return 0
    kill -KILL "$running"
    wait "$running" 2>/dev/null || true
    running=''
}

# Standard input has a line of JSON for each frame, innermost first.
assert_names() {
    local relay main
    relay=$(grep -n @relay "$SOURCES/relay.c" | cut -d: -f1)
    main=$(grep -n @main "$SOURCES/sources.c" | cut -d: -f1)

    assert_equal "$(jq -r '.frames[0] as $frame | [$frame.function // .symbol, $frame.line | values] | join(":")' |
        sed -n '/^top/d; p; /^main/q' | xargs)" \
        "in_no_id:$relay in_deleted:$relay in_generated in_zip:$relay in_library:$relay main:$main"
}

# One less than a return address lies in the call.
calls() {
    local address

    for address in "${returns[@]}"; do printf '0x%x\n' $((address - 1)); done
}

assert_addresses() { # OPTION...
    expect 0 elf-sym --json "$@" < <(calls)
    assert_names <<<"$output"
}

assert_stack() { # OPTION...
    expect 0 elf-stack --json "$@"
    assert_names < <(jq -c '.stack[]' <<<"$output")
}

# gdb's form of a frame that it could not name.
write_log() {
    printf '%s\n' "${returns[@]}" | awk '{ print "#" NR "  " $1 " in ?? ()" }'
}

assert_log() { # OPTION...
    expect 0 elf-sym --filter --json "$@" log
    assert_names <<<"$output"
}

@test "a live process" {
    start_program
    write_log >log

    assert_addresses -p "$pid" --search kept
    assert_stack -p "$pid" --search kept
    assert_log -p "$pid" --search kept
}

@test "a core" {
    start_program
    write_log >log
    write_core
    end_program

    assert_addresses --core core --search kept
    assert_stack --core core --search kept
    assert_log --core core --search kept
}

@test "a maps file" {
    start_program
    write_log >log
    cat "/proc/$pid/maps" >maps
    end_program

    assert_addresses --maps maps --perf-map "/tmp/perf-$pid.map" --search kept
    assert_log --maps maps --perf-map "/tmp/perf-$pid.map" --search kept
}

@test "a log that lists its own mappings" {
    start_program
    { write_log && cat "/proc/$pid/maps"; } >log
    end_program

    assert_log --perf-map "/tmp/perf-$pid.map" --search kept
}

@test "a recording, by frame pointers and by copied stacks" {
    local method
    need_profiling

    for method in fp dwarf,1024; do
        cp kept/deleted.so .
        HOME=$PWD perf record -q -N -e cpu-clock:u -F 999 --call-graph $method -o perf.data -- \
            ./sources "${arguments[@]}" 30000000 >printed
        read -r pid _ <printed

        expect 0 elf-prof --folded --search kept perf.data
        assert_contains "$output" ';main;in_library;in_zip;in_generated;in_deleted;in_no_id;top '
        rm "/tmp/perf-$pid.map"
    done
}
