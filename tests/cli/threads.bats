#!/usr/bin/env bats
# Each path that uses threads gives what one thread gives. `make check-threads` looks for races here.

load helpers
load packages

# `large` has enough units and symbols to be worth threads: it is elf-sym itself.
setup_file() {
    common_setup
    objcopy --compress-debug-sections "$BUILD/bin/elf-sym" large
    nm -S large | awk '$3 ~ /^[tT]$/ { print $1 }' >vaddrs
    (($(wc -l <vaddrs) > 512))
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/{large,vaddrs} .
    : >input
}

# Cold, and then from the cache.
assert_threads_agree() { # STATUS COMMAND...; standard input is the file `input`
    local alone

    ELFBOX_CACHE=$PWD/alone expect "$@" -j 1 <input
    alone=$output

    for _ in 1 2 3; do
        expect "$@" -j 4 <input
        assert_same "$output" "$alone"
    done
}

@test "building an index, and a batch of vaddrs" {
    cp vaddrs input
    assert_threads_agree 0 elf-sym -e large --json
}

# Sends each line of `input` only once the one before has its reply, which must be one line.
ask_one_by_one() { # COMMAND...
    mkfifo requests.fifo replies.fifo
    "$@" <requests.fifo >replies.fifo 2>messages &

    # shellcheck disable=SC2016 # for the inner shell, which is free of bats' slow traps
    bash -c 'exec 4>requests.fifo 5<replies.fifo
        while read -r line; do echo "$line" >&4 && read -r reply <&5 && echo "$reply"; done' <input
    wait $!
}

@test "replies go on while the rest of an index is built, and it is stored" {
    cp "$BUILD/bin/elf-sym" plain
    cat vaddrs vaddrs vaddrs | shuf --random-source=plain -n 2000 >input
    elf-sym --no-cache -j 1 -e plain --json <input >expected
    grep -q '\.c"' expected || skip_unless_ci "elfbox was built without -g"

    ask_one_by_one elf-sym -v -j 4 -e plain --json >replies
    cmp replies expected
    assert_contains "$(<messages)" "only the units"

    expect 0 elf-sym -v -e plain "$(head -n 1 input)"
    assert_contains "$stderr" "from the cache"
}

@test "a stand-in that is asked one address at a time stores the index before it ends" {
    cp "$BUILD/bin/elf-sym" plain
    cat vaddrs vaddrs | shuf --random-source=plain -n 1002 >input
    "$BUILD/compat/addr2line" --no-cache -e plain <input >expected
    grep -q '\.c:' expected || skip_unless_ci "elfbox was built without -g"

    ask_one_by_one "$BUILD/compat/addr2line" -e plain >replies
    cmp replies expected

    expect 0 elf-sym -v -e plain "$(head -n 1 input)"
    assert_contains "$stderr" "from the cache"
}

@test "frames of several files, and of one that is missing" {
    cp "$BUILD/bin/elf-base" other
    awk '{ print "large", $1; print NR % 50 ? "other" : "missing", $1 }' vaddrs >input
    assert_threads_agree 1 elf-sym --frames --json
}

@test "addresses in saved maps" {
    readelf -lW large | awk '$1 == "LOAD" && / R E / { print $2, $3, $5 }' | while read -r offset vaddr size; do
        printf '%x-%x r-xp %x 00:00 %s %s\n' $((vaddr & -4096)) $(((vaddr + size + 4095) & -4096)) \
            $((offset & -4096)) "$(stat -c %i large)" "$PWD/large"
    done >maps

    cp vaddrs input
    assert_threads_agree 0 elf-sym --maps maps --json
}

@test "a stream for addr2line" {
    expect 0 "$BUILD/compat/addr2line" -a -e large <vaddrs
    assert_same "$(sed -n 's/^0x//p' <<<"$output")" "$(<vaddrs)"
}

@test "a tree of files, read and searched" {
    build_chain app gcc -g -Xlinker --package-metadata='{"name":"démo"}'
    mkdir -p tree/{1..12}
    tee tree/{1..12}/{a,b,c} <app >/dev/null
    assert_threads_agree 0 elf-buildid -r --json tree

    elf-base -e app -o build_id,offset "$(vaddr_of app main)" >input
    assert_threads_agree 0 elf-sym --frames --search tree -o function
}

@test "packages, trees, and debug files outside them" {
    make_root
    cp large root/usr/bin
    make_debs -Zxz

    assert_threads_agree 0 elf-verify app.deb app-dbgsym.deb root
    assert_threads_agree 0 elf-verify app.deb --debug-dir "$DEBUG"
}

@test "a recording's copied stacks, with many short processes" {
    need_profiling
    HOME=$PWD perf record -q -N -z -e cpu-clock -F 10000 --call-graph dwarf,4096 -m 8M -o perf.data -- \
        sh -c 'for _ in 1 2 3 4 5 6; do nm large | sort -k 3 | tail -n 1; done' >/dev/null

    # The same numbering of locations gives the same pprof.
    elf-prof --symbols-only -j 1 --folded --pprof alone.gz >alone.folded 2>alone.messages
    (($(awk '{ total += $NF } END { print total }' alone.folded) > 300))
    for _ in 1 2 3; do
        elf-prof --symbols-only -j 4 --folded --pprof many.gz 2>many.messages | cmp - alone.folded
        cmp many.gz alone.gz
        assert_same "$(grep stacks many.messages)" "$(grep stacks alone.messages)"
    done
}
