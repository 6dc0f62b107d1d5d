#!/usr/bin/env bats
# The commands of docs/recipes, as they are written there. verify.bats has those of packaging.md.

load ../cli/helpers
load ../cli/crash
load ../cli/kernel
load ../cli/packages
load ../cli/report

setup() {
    common_setup
}

teardown() {
    stop_waiting
}

# Prints each command of a page, with a NUL after it: a block, a console's line, or a span of code.
commands_of() { # PAGE
    perl -0777 -ne '
        while (/^```(\w*)\n(.*?)^```$|`([^`\n]+)`/gms) {
            my ($kind, $block, $span) = ($1, $2, $3);
            print "$_\0" for defined $span ? $span =~ s/\\\|/|/gr
                : $kind eq "sh" ? $block : $kind eq "console" ? $block =~ /^\$ (.*)/gm : ();
        }' "$PROJECT/docs/recipes/$1.md"
}

# Runs the first command of $page that holds TEXT, and sets $output. Only its last status counts.
follow() { # STATUS TEXT [SED-SCRIPT]
    local command

    command=$(commands_of "$page" | grep -zF -m 1 -- "$2" | tr -d '\0' |
        sed "s|/usr/local/libexec/elfbox|$BUILD/compat|g; ${3:-}")
    [[ $command ]] || fail "$page.md has no command with: $2" || return
    HOME=$PWD expect "$1" bash -c "$command" </dev/null
}

# For a command that meets frames in the system's stripped libraries, or in the vDSO.
SOME_UNKNOWN="\$s/\$/ || test \$? = 1/"

# Not every machine has perf's default event.
SPINNING='s/perf record/& -e cpu-clock:u/; s|\./app|& spin|'
SPIN_STACK=';main;exported;outer;leaf;spin '

# Stands in for a command that would read this machine's own logs.
stub() { # COMMAND SCRIPT
    printf '#!/bin/sh\n%s\n' "$2" | install -D /dev/stdin "stubs/$1"
    PATH=$PWD/stubs:$PATH
}

assert_crash_frames() { # MARKER...
    assert_contains "$(crash_frames <<<"$output")" "$(marked "$@")"
}

assert_crash_stack() { # MARKER...
    assert_contains "$(stack_frames <<<"$output")" "$(marked "$@")"
}

# Leaves a stripped program as $installed, its packages, and its unstripped twin in `build`.
ship_crash() {
    mkdir -p build root/usr/bin
    build_crash build/app gcc
    cp build/app root/usr/bin
    split_off root/usr/bin/app
    make_debs
    installed=$PWD/root/usr/bin/app
}

# Leaves that program only in a copy of its machine's tree.
move_away() { # TREE
    mkdir "$1"
    ldd "$installed" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$1" "$installed"
    cp -r root/usr "$1"
    rm -r root staged
}

@test "crash-log: a backtrace, here and from the packages alone" {
    page=crash-log
    build_crash app gcc
    follow 0 './app 2>&1 | elf-sym'
    assert_crash_frames print_trace leaf outer exported main

    ship_crash
    "$installed" >crash.log
    rm -r app root staged

    follow 0 '-e build/app'
    assert_crash_frames print_trace leaf outer exported main

    rm -r build "$ELFBOX_CACHE"
    follow 0 'elf-cache add'
    assert_crash_frames print_trace leaf outer exported main
}

@test "crash-log: sanitizers, with clang and with gcc" {
    page=crash-log
    build_crash app clang-19 -fsanitize=address
    follow 1 ASAN_SYMBOLIZER_PATH 's/\.\/app/& overflow/'
    assert_contains "$stderr" "in leaf $CRASH:$(marked leaf | cut -d: -f2)"
    assert_contains "$(elf-cache list)" "$PWD/app"

    build_crash app gcc -fsanitize=address
    follow 0 symbolize=0\ ./app 's/\.\/app/& overflow/'
    assert_crash_frames overflow leaf outer exported main
}

@test "crash-log: what gdb and eu-stack printed of a stripped program" {
    page=crash-log
    need gdb eu-stack
    mkdir builds
    build_crash builds/app gcc
    strip builds/app -o app

    gdb -nx -batch -ex run -ex bt -ex 'info proc mappings' --args ./app fault >paste.txt
    follow 0 paste.txt
    assert_crash_frames fault leaf outer exported main

    start_waiting builds/app
    eu-stack -b -m -p "$waiting" >stacks.txt || skip "this machine allows no ptrace"
    follow 0 stacks.txt
    assert_crash_frames leaf outer exported main
}

@test "jeprof: it runs our addr2line, and the filter reads its profile" {
    page=jeprof
    need jeprof file
    build_report app

    follow 0 --tools=
    for line in $(lines_of add pay visit main); do
        assert_contains "$output" "report.cc:$line"
    done
    assert_contains "$(elf-cache list)" "$PWD/app"

    follow 0 'elf-sym --filter' "$SOME_UNKNOWN"
    assert_contains "$output" "shop::basket::add at $REPORTS/report.cc:$(lines_of add)"
}

@test "bpf-stacks: the sampler's frames, named and folded" {
    page=bpf-stacks
    need clang-19
    cp "$TESTBINS"/sampler/* .

    follow 0 ./sampler "s/>frames.txt/& || echo \$? >failure/; $SOME_UNKNOWN"
    [[ ! -f failure || $(<failure) != 77 ]] || skip "BPF is not permitted"
    assert_contains "$output" "outer"$'\t'"$PWD/busy.c:"

    follow 0 '--symbols-only'
    assert_contains "$output" ';main;outer;inner '
}

@test "bpf-stacks: addresses by PID, and their lasting forms" {
    page=bpf-stacks
    build_crash app gcc
    start_waiting ./app
    printf '%s\n' "${returns[@]}" >addresses.txt
    printf '#!/bin/sh\nsed "s/^/%s /" addresses.txt\n' "$waiting" | install /dev/stdin profiler

    follow 0 ./profiler
    assert_contains "$output" "exported"$'\t'"$CRASH:$(marked exported | cut -d: -f2)"

    follow 0 'elf-base -p' "s/PID/$waiting/"
    expect 0 elf-sym --frames --search . -o symbol --no-inlines <frames.txt
    assert_equal "$output" $'outer\nexported'

    elf-base -p "$waiting" -o build_id,vaddr - <addresses.txt >frames.txt
    stop_waiting
    mkdir debug-files
    objcopy --only-keep-debug app debug-files/app.debug
    rm -r app "$ELFBOX_CACHE"
    follow 0 --vaddr
    assert_contains "$output" "exported"$'\t'"$CRASH:$(marked exported | cut -d: -f2)"
}

@test "uprobe-offsets: functions, lines and probes" {
    page=uprobe-offsets
    need g++
    gcc -g -O3 "$TESTBINS/sites/calls.c" -o app
    scale=$(objdump -dF app | sed -n 's/^[0-9a-f]* <scale> (File Offset: \(.*\)):/\1/p')

    follow 0 'kind,offset,place scale'
    assert_contains "$output" "entry"$'\t'"$scale"$'\t'"scale+0x0"
    assert_contains "$output" inlined
    follow 0 '-o offset scale'
    assert_contains "$output" "$scale"
    follow 0 cart.c:120 "s/cart.c:120/calls.c:$(grep -n 'counts\[SCALE\]++' "$TESTBINS/sites/calls.c" | cut -d: -f1)/"
    assert_contains "$output" "$scale"
    follow 0 0x17f0 "s/0x17f0/$(vaddr_of app scale)/"
    assert_equal "$output" "$scale"
    follow 0 0x7f0 "s/0x7f0/$scale/"
    assert_contains "$output" scale+0x0
    follow 0 clock@plt s/clock/printf/
    assert_contains "$(objdump -dF app)" "<printf@plt> (File Offset: $output):"
    follow 0 --record

    g++ -g -O2 "$TESTBINS/sites/methods.cc" -o app
    follow 0 shop::Cart::total
    assert_contains "$output" shop::Cart::total
    follow 0 'shop::Cart::*'
    assert_contains "$output" ::Cart\(

    gcc -O2 -s "$TESTBINS/sites/probes.c" -o app
    follow 0 usdt:shop:sale
    assert_contains "$output" "$(readelf -n app | sed -n 's/.*Arguments: \(..*\)/\1/p')"
}

@test "kernel-panic: from the journal, with a debug package" {
    page=kernel-panic
    boot_kernel x86_64
    use_kernel x86_64
    mv root machine
    install_kernel "$DEBUG"
    make_debs
    mv app-dbgsym.deb linux-image-6.1.0-59-cloud-arm64-dbg_1.deb
    rm -r root
    mv machine root
    cp root/panic.log console.log

    follow 0 'dpkg-deb -x'

    stub journalctl 'cat console.log'
    stub dmesg 'cat console.log'
    follow 0 journalctl 's|--decode|& --debug-dir dbg/usr/lib/debug|'
    assert_contains "$output" "$(line_of report)"
}

@test "core-dump: from a pipe, compressed, and sorted by signature" {
    page=core-dump
    need gdb jq zstd
    build_crash app gcc
    mkdir cores
    gdb -nx -batch -ex run -ex 'gcore cores/1' -ex 'gcore cores/2' --args ./app fault &>gdb.log
    zstd -q cores/1 -o core.app.1.zst
    stub coredumpctl 'cat cores/1'

    follow 0 coredumpctl 2d
    assert_crash_stack fault leaf outer exported main
    follow 0 coredumpctl '1d; s|/var/lib/systemd/coredump/||'
    assert_crash_stack fault leaf outer exported main
    follow 0 'elf-stack --summary cores'
    assert_contains "$output" $'2\tnull_pointer fault < leaf < outer'
}

@test "core-dump: each way to give another machine's files" {
    page=core-dump
    need gdb
    ship_crash
    gdb -nx -batch -ex run -ex 'gcore core' --args "$installed" fault &>gdb.log
    move_away rootfs

    for lines in 1 2 3,4; do
        rm -rf "$ELFBOX_CACHE"
        follow 0 --root\ rootfs "$lines!d"
        assert_crash_stack fault leaf outer exported main
    done
}

@test "hang: a process that waits" {
    page=hang
    build_crash app gcc
    start_waiting ./app

    follow 0 'elf-stack --group' "s/4711/$waiting/"
    assert_crash_stack leaf outer exported main
}

@test "perf: each output, from a file and from a pipe, and perf's own report" {
    page=perf
    need_profiling
    build_crash app gcc -fomit-frame-pointer

    # Unless it is told otherwise, perf records into its standard output when that is a pipe.
    follow 0 'perf record -q --call-graph dwarf ./app' "$SPINNING; s/--call-graph/-o perf.data &/"
    follow 0 profile.html
    grep -q '<title>spin ' flame.svg

    follow 0 app.folded
    assert_contains "$(<app.folded)" "$SPIN_STACK"
    zgrep -qa exported app.pb.gz

    rm -r flame.svg "$ELFBOX_CACHE"
    follow 0 'perf report'
    assert_contains "$output" "crash.c:$(marked spin | cut -d: -f2)"
    assert_contains "$(elf-cache list)" "$(build_id_of app)"

    follow 0 'perf record -o -' "$SPINNING"
    grep -q '<title>spin ' flame.svg

    follow 0 waits.data 's|\./app|sleep 0.2|'
    grep -q nanosleep waits.html
}

@test "perf: each way to give another machine's files, and its text" {
    page=perf
    ship_crash
    record_profile perf.data --buildid-mmap --call-graph dwarf -- "$installed" spin
    perf script >stacks.txt
    move_away sysroot
    cp /proc/kallsyms kallsyms.txt

    follow 0 --search\ build/ 1!d
    grep -q '<title>spin ' flame.svg
    for line in 2 3; do
        rm -r "$ELFBOX_CACHE"
        follow 0 --search\ build/ "$line!d"
        assert_contains "$output" "$SPIN_STACK"
    done

    follow 0 stacks.txt "1s/$/ || test \$? = 1/; 2d"
    assert_contains "$output" "crash.c:$(marked spin | cut -d: -f2)"

    start_waiting build/app
    cat "/proc/$waiting/maps" >app.maps
    echo "${returns[1]};${returns[0]} 7" >stacks.folded
    follow 0 stacks.txt 1d
    assert_contains "$(<named.folded)" 'exported;outer'
}
