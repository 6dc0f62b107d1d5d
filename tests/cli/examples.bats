#!/usr/bin/env bats
# The examples of the general man pages and of the small commands print what the pages show.

load helpers

setup_file() {
    common_setup
    need gcc
    cp "$TESTBINS/manual/app.c" .
    gcc -g -O1 -fPIE -pie -Wl,--build-id "$PWD/app.c" -o app
    gcc -g -O1 -no-pie "$PWD/app.c" -o app-no-pie
    strip app -o app-stripped
    mkdir symbols
    objcopy --only-keep-debug app symbols/app.debug
    install -D app release/app

    # The first instruction that the compiler puts on the line of the inlined function.
    objdump -dl --disassemble=total app | grep -A 1 -m 1 'app\.c:12' | awk 'END { print "0x" $1 }' | tr -d : >vaddr
}

# The pages call this folder /src, and the program's paths lead into it.
setup() {
    common_setup
    cd "$BATS_FILE_TMPDIR" || return
    rm -f ready
    mkfifo ready
    ./app wait 2>ready 3>&- &
    pid=$!
    head -n 2 ready >crash.log

    local start
    start=$(awk -F- '/\/app$/ { print $1; exit }' "/proc/$pid/maps")
    real=(--replace 4711 "$pid" --replace 0x1179 "$(<vaddr)" --replace 0x55d0c0a01179 "$(printf %#x $((0x$start + $(<vaddr))))"
        --replace 0x401166 "$(vaddr_of app-no-pie total)" --replace /usr/local/libexec/elfbox "$BUILD/compat")
}

teardown() {
    kill "$pid"
}

@test "elfbox(1), elf-sym(1), elf-base(1) and elf-plt(1)" {
    for page in elfbox elf-sym elf-base; do
        check_examples man/$page.1.scd "${real[@]}"
    done

    [[ $(uname -m) != x86_64 ]] || check_examples man/elf-plt.1.scd
}

@test "elf-buildid(1)" {
    load process
    write_core
    check_examples man/elf-buildid.1.scd
}

@test "elf-sym-filter(7) and the recipe for crash logs" {
    sed 's,^\./,/opt/shop/,' crash.log >remote.log
    check_examples man/elf-sym-filter.7.scd "${real[@]}"
    check_examples docs/recipes/crash-log.md
}

@test "the recipes for BPF stacks and uprobes" {
    local caller
    caller=$(objdump -d --disassemble=main app | grep -A 1 '<total>$' | awk 'END { print "0x" $1 }' | tr -d :)
    elf-base app -o build_id,offset "$(<vaddr)" "$caller" >frames.txt
    check_examples docs/recipes/bpf-stacks.md

    cd "$BATS_TEST_TMPDIR"
    gcc -g -O3 "$TESTBINS/sites/calls.c" -o app
    check_examples docs/recipes/uprobe-offsets.md --only '^elf-sym'
}

@test "elfbox-compat(7)" {
    check_examples man/elfbox-compat.7.scd "${real[@]}" --skip perf

    need_profiling
    HOME=$PWD perf record -q -e cpu-clock:u -F 10000 ./app &>/dev/null
    HOME=$PWD check_examples man/elfbox-compat.7.scd "${real[@]}" --only '^PATH|perf'
}

@test "a page whose output is stale fails, and can be brought up to date" {
    cd "$BATS_TEST_TMPDIR"
    # shellcheck disable=SC2016 # the page's own shell expands it
    printf '%s\n' '```' '$ echo "f 0x10 $PWD/a.c:3"; seq 3; echo end' 'f  0x20  /src/a.c:3' ... end '```' >page.md
    UPDATE_EXAMPLES='' "$PROJECT/tests/examples" page.md

    for change in 's/^f /g /' 's/^\(f.*\):3/\1:4/' '/^end/d; s/^\.\.\./1/' 's/echo end/&; (exit 2)/'; do
        sed "$change" page.md >stale.md
        UPDATE_EXAMPLES='' expect 1 "$PROJECT/tests/examples" stale.md
    done

    sed 's/^f /g /' page.md >stale.md
    UPDATE_EXAMPLES=1 "$PROJECT/tests/examples" stale.md
    assert_contains "$(<stale.md)" $'f 0x10 /src/a.c:3\n1\n2\n3\nend'
}
