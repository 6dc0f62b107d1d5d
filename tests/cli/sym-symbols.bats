#!/usr/bin/env bats
# Symbol tables. The right names are the labels in the source.

load helpers

setup_file() {
    common_setup
    gcc -shared "$TESTBINS/symbols/table.s" -o full.so
    strip full.so -o stripped.so
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/*.so .
}

assert_place() { # FILE VADDR PLACE
    [[ $2 ]] || fail "there is no vaddr to ask for"
    run --separate-stderr elf-sym -e "$1" -o place "$2"
    assert_same "$output" "$3"
}

@test "a sizeless symbol runs to the next, but never over stripped functions" {
    assert_place full.so "$(vaddr_of full.so sizeless 4)" sizeless+0x4
    assert_place stripped.so "$(vaddr_of full.so static_after_sized 4)" '??'
    assert_place stripped.so "$(vaddr_of full.so static_after_sizeless 4)" '??'
    assert_equal "$status" 1
}

@test "the public alias wins, and a function wins over a label in it" {
    assert_place full.so "$(vaddr_of full.so public_name 4)" public_name+0x4
    assert_place full.so "$(vaddr_of full.so inner_label 4)" big+0x14
}

@test "data has names, and absolute and thread-local symbols name nothing" {
    assert_place full.so "$(vaddr_of full.so table 63)" table+0x3f
    assert_place full.so 0x10 '??'
}

@test ".dynsym serves a file without section headers" {
    need llvm-objcopy-19

    for style in gnu sysv; do
        gcc -shared -Wl,--hash-style=$style "$TESTBINS/symbols/table.s" -o full.so
        llvm-objcopy-19 --strip-sections full.so bare.so
        assert_place bare.so "$(vaddr_of full.so big 1)" big+0x1
    done
}

@test "MiniDebugInfo adds its symbols" {
    need xz
    objcopy --only-keep-debug full.so inner
    objcopy -S -K static_after_sized inner
    xz inner
    objcopy --add-section .gnu_debugdata=inner.xz stripped.so

    assert_place stripped.so "$(vaddr_of full.so static_after_sized 1)" static_after_sized+0x1
    assert_place stripped.so "$(vaddr_of full.so sized 1)" sized+0x1
}

@test "a cold part keeps its own symbol" {
    echo 'void abort(void); int hot(int x) { if (x == 42) abort(); return x + 1; }' >cold.c
    gcc -O2 -g -shared -fPIC cold.c -o cold.so

    expect 0 elf-sym -e cold.so -o symbol,function "$(vaddr_of cold.so hot.cold)"
    assert_equal "$output" $'hot.cold\thot'
}

@test "mapping symbols name nothing" {
    need clang-19 ld.lld-19
    clang-19 --target=aarch64-linux-gnu -c "$TESTBINS/symbols/pool.s"
    ld.lld-19 -shared pool.o -o pool.so

    assert_place pool.so "$(vaddr_of pool.so with_pool 12)" with_pool+0xc
    assert_place pool.so "$(vaddr_of pool.so no_size 12)" no_size+0xc
}

@test "a Thumb function starts at an even address" {
    need clang-19 ld.lld-19
    clang-19 --target=thumbv7-linux-gnueabihf -mthumb -O1 -fPIC -c "$TESTBINS/symbols/twins.c"
    ld.lld-19 -shared twins.o -o thumb.so
    value=0x$(readelf -sW thumb.so | awk '$8 == "second_twin" { print $2; exit }')

    assert_equal $((value & 1)) 1
    assert_place thumb.so "$(printf %x $((value - 1)))" second_twin+0x0
}

@test "a ppc64 ELFv1 function is found through its descriptor, also with a separate debug file" {
    need clang-19 powerpc64-linux-gnu-ld
    clang-19 --target=powerpc64-linux-gnu -O1 -g -fPIC -c "$TESTBINS/symbols/twins.c"
    powerpc64-linux-gnu-ld -shared --build-id -Bsymbolic twins.o -o ppc.so
    code=$(powerpc64-linux-gnu-nm --synthetic ppc.so | awk '$3 == ".second_twin" { print $1 }')
    assert_place ppc.so "$code" second_twin+0x0

    powerpc64-linux-gnu-objcopy --only-keep-debug ppc.so ppc.debug
    powerpc64-linux-gnu-strip ppc.so
    install_debug_file ppc.debug debug

    expect 0 elf-sym -e ppc.so --debug-dir debug -o place,line "$code"
    assert_equal "$output" $'second_twin+0x0\t3'
}

@test "--list has what nm has" {
    expect 0 elf-sym -e full.so --list -o vaddr,size,symbol
    nm -S full.so | awk 'NF == 4 && $4 != "per_thread"' | grep . >listed

    while read -r vaddr size _ name; do
        assert_contains "$output" "$(printf '0x%x\t0x%x\t%s' "0x$vaddr" "0x$size" "$name")"
    done <listed
    assert_lacks "$output" per_thread
}

@test "--lookup gives the offset at which the bytes lie, and --offset leads back" {
    echo 'char marker[] = "a text found once"; char zeros[64];' >marker.c
    gcc -shared marker.c -o marker.so
    offset=$(printf '0x%x' "$(grep -abo 'a text found once' marker.so | cut -d: -f1)")

    expect 1 elf-sym -e marker.so --lookup -o symbol,offset marker zeros nobody
    assert_equal "$output" "marker"$'\t'"$offset"$'\nzeros\t??\n??\t??'
    assert_contains "$stderr" "'nobody': no such symbol"

    expect 0 elf-sym -e marker.so --offset -o vaddr,symbol "$offset"
    assert_equal "$output" "$(vaddr_of marker.so marker)"$'\tmarker'
}

@test "each version of a symbol is a match, and none has a suffix" {
    cat >versions.c <<'C'
__attribute__((symver("api@V1"))) int old_api(void) { return 1; }
__attribute__((symver("api@@V2"))) int new_api(void) { return 2; }
C
    echo 'V1 { global: api; local: *; }; V2 { global: api; } V1;' >versions.map
    gcc -shared -Wl,--version-script=versions.map versions.c -o versions.so

    expect 0 elf-sym -e versions.so --lookup -o vaddr,symbol,version api
    assert_equal "$output" "$(vaddr_of versions.so old_api)"$'\tapi\tV1\n'"$(vaddr_of versions.so new_api)"$'\tapi\tV2'
}

@test "C++, Rust and D names are demangled, and can be looked up so" {
    long=$(printf '3abc%.0s' {1..700})
    declare -A names=(
        [_ZN5space5Thing6methodEi]='space::Thing::method(int)'
        [_ZN4core3fmt5write17h0123456789abcdefE]='core::fmt::write'
        [_RNvNtCs1234_7mycrate3foo3bar]='mycrate::foo::bar'
        [_D3std5stdio7writelnFiZv]='std.stdio.writeln(int)'
        [_ZN${long}1fEv]="$(printf 'abc::%.0s' {1..700})f()"
        [_Znot_mangled]=_Znot_mangled
    )

    for name in "${!names[@]}"; do echo "void $name(void) {}"; done >names.c
    gcc -shared names.c -o names.so

    for name in "${!names[@]}"; do
        assert_place names.so "$(vaddr_of names.so "$name")" "${names[$name]}+0x0"

        expect 0 elf-sym -e names.so --lookup --no-demangle -o symbol "${names[$name]}"
        assert_same "$output" "$name"
    done
}
