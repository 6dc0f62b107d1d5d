#!/usr/bin/env bats
# --short-names, on what real compilers make of testbins/names.

load helpers

setup() {
    common_setup
}

assert_short_names() { # PROGRAM SOURCE
    sed -n 's,.*// short: ,,p' "$2" | sort >wanted
    elf-sym -e "$1" --list --short-names -o symbol | sort -u >listed
    assert_same_files wanted <(comm -12 wanted listed)
}

@test "C++ names lose their types, by gcc and by clang" {
    need g++ clang++-19
    g++ "$TESTBINS/names/names.cc" -o by-gcc
    clang++-19 "$TESTBINS/names/names.cc" -o by-clang

    assert_short_names by-gcc "$TESTBINS/names/names.cc"
    assert_short_names by-clang "$TESTBINS/names/names.cc"
}

@test "Rust names keep their traits, in both manglings" {
    need rustc
    rustc "$TESTBINS/names/names.rs" -o usual
    rustc -C symbol-mangling-version=v0 "$TESTBINS/names/names.rs" -o v0

    assert_short_names usual "$TESTBINS/names/names.rs"
    assert_short_names v0 "$TESTBINS/names/names.rs"
}

@test "frames, logs and stubs have short names too, and --no-demangle wins" {
    need g++
    g++ -g "$TESTBINS/names/names.cc" -o app
    ./app >log

    expect 0 elf-sym --filter --short-names log
    assert_contains "$output" 'ns::chosen'
    assert_lacks "$output" '<'

    expect 0 elf-sym -e app --short-names -o symbol,function "$(vaddr_of app _ZN2ns5outerIiEEiT_)"
    assert_equal "$output" $'ns::outer\tns::outer'

    expect 0 elf-sym -e app --short-names --no-demangle -o symbol "$(vaddr_of app _ZN2ns5outerIiEEiT_)"
    assert_equal "$output" _ZN2ns5outerIiEEiT_

    elf-plt --short-names -o name app | grep -x 'operator new@plt'
}
