#!/usr/bin/env bats
# elf-verify --record and --expect.

load helpers
load packages

setup_file() {
    common_setup
    build_app app
    elf-verify --record app >known
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/{app,known} .
}

@test "a record is sorted, and agrees with nm and objdump" {
    LC_ALL=C sort -c known
    assert_equal "$(head -n 2 known)" "# elf-verify record 1"$'\nbuild-id\t'"$(build_id_of app)"

    assert_contains "$(cat known)" "$(printf 'symbol\tmain\t%s\t%s\t0x%x' "$(vaddr_of app main)" \
        "$(objdump -dF app | sed -n 's/.*<main> (File Offset: \(.*\)):/\1/p')" \
        "0x$(nm -S app | awk '$4 == "main" { print $2 }')")"
    assert_contains "$(cat known)" \
        "$(printf 'plt\tfprintf@plt\t0x%x\t' "0x$(objdump -d app | awk '/<fprintf@plt>:/ { print $1 }')")"

    assert_findings '' --expect known app
}

@test "offset-mismatch names the ID, and each field that differs" {
    local field=3

    for name in vaddr offset size; do
        for entry in main fprintf@plt; do
            awk -v entry=$entry -v field=$field '$2 == entry { $field = "0x7" } 1' known >edited
            assert_findings "error offset-mismatch app" --expect edited app
            [[ $output == *" $entry has $name 0x"*", not 0x7;"* ]]
        done
        field=$((field + 1))
    done

    build_app variant -DVARIANT
    expect 1 elf-verify --expect known variant
    assert_contains "$output" "has build ID $(build_id_of variant), not $(build_id_of app)"
    assert_contains "$output" "symbol greet has vaddr $(vaddr_of variant greet), not $(vaddr_of app greet)"

    strip -N main app
    assert_findings "warning no-symbol-table app" --expect known app
    expect 1 elf-verify --expect <(grep -v ^build-id known) app
    assert_contains "$output" "symbol main is gone"
}

@test "a stripped program is checked through its debug file, or it is said what was not" {
    build_app variant -DVARIANT
    grep -v ^build-id known >any-build
    for name in app variant; do
        install_debug_file $name debug
        strip $name
    done

    assert_same "$(elf-verify --record app --debug-dir debug)" "$(<known)"
    assert_findings '' --expect any-build app --debug-dir debug
    expect 1 elf-verify --expect any-build variant --debug-dir debug
    assert_contains "$output" "symbol greet has vaddr"

    assert_findings "warning no-symbol-table app" --expect known app
    assert_findings "error offset-mismatch app" --expect any-build app
    assert_contains "$output" "could not be checked"

    expect 0 elf-verify --record app
    assert_contains "$stderr" "app is stripped"
    grep -v ^build-id <<<"$output" >thin
    assert_findings "warning no-symbol-table app" --expect thin app
}

@test "a record may be cut down, and saved as people save text" {
    grep -E $'^#|\tmain\t' known >few
    sed 's/$/\r/' known >crlf
    iconv -t UTF-16 crlf >utf16
    expand known | sed 's/^/  /; s/$/ \n/' >spaced

    for record in few crlf utf16 spaced; do
        assert_findings '' --expect $record app
    done
    assert_findings '' --expect - app <known
}

@test "odd and repeated names survive a record" {
    objcopy --redefine-sym $'main=a b\t\n\xff\xc2\xa0#' --add-symbol twice=.text:1,local --add-symbol twice=.text:2,local app
    elf-verify --record app >known
    iconv -f UTF-8 -t UTF-8 known >/dev/null
    assert_findings '' --expect known app

    awk '$2 == "twice" && !seen++ { $5 = "0x7" } 1' known >edited
    assert_findings "error offset-mismatch app" --expect edited app
    assert_contains "$output" "twice has size 0x0, not 0x7;"
}

@test "a symbol has its version, and an IFUNC's stub may go by any alias" {
    echo 'V1 { global: f; local: *; };' >versions
    gcc -shared -fPIC -Wl,--version-script=versions -x c - -o lib.so <<<'static int real(void) { return 1; }
        static void *pick(void) { return real; }
        int one(void) __attribute__((ifunc("pick"))), other(void) __attribute__((ifunc("pick")));
        int f(void) { return one(); }'
    elf-verify --record lib.so >known
    assert_contains "$(cat known)" $'symbol\tf@@V1\t'

    for alias in one other; do
        sed -E "s/(one|other)@plt/$alias@plt/" known >edited
        grep -q $alias@plt edited
        assert_findings '' --expect edited lib.so
    done
}

@test "in an object file, a vaddr is relative to its section" {
    gcc -c "$TESTBINS/package/greet.c" -o greet.o
    expect 0 elf-verify --record greet.o
    assert_contains "$output" $'build-id\t-\nsymbol\tgreet\t0x0\t'
}

@test "what is no record, or no binary, is refused with the cause" {
    sed '1s/1/2/' known >later
    sed 1d known >untitled
    sed '3s/0x/0y/' known >garbled
    head -n 1 known >empty
    cat known known >double
    declare -A causes=([later]='line 1: a record of a version' [untitled]='line 1: expected' [app]='NUL bytes'
        [garbled]='line 3: expected a name' [empty]='nothing to expect' [double]='a second' [missing]='No such')

    for record in "${!causes[@]}"; do
        expect 2 elf-verify --expect "$record" app
        assert_contains "$stderr" "$record: "
        assert_contains "$stderr" "${causes[$record]}"
    done

    objcopy --only-keep-debug app app.debug
    expect 2 elf-verify --record app.debug
    assert_equal "$output" ""

    truncate -s 5000 app
    assert_findings "error corrupt app" --expect known app
}

# These records are of format 1, which every release must read. They are never made again.
@test "the frozen binaries are as their records say, and the records as their linkers said" {
    local record previous=app

    for record in "$TESTBINS"/frozen/*.known; do
        assert_findings '' --expect "$record" "${record%.known}"
        expect 1 elf-verify --expect "$record" "$previous"
        previous=${record%.known}

        [[ -s $previous.truth ]]
        assert_equal "$(awk '$1 == "plt" { print $3 "\t" $2 }' "$record" | sort | comm -13 - "$previous.truth")" ""
    done
}
