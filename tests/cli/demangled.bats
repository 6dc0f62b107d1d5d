#!/usr/bin/env bats
# Demangled names in the cache change no answer. The right ones are c++filt's.

load helpers

# Enough long names to be worth keeping, then a clone, a Rust name, and one that only looks mangled.
setup_file() {
    common_setup
    awk 'BEGIN {
        for (i = 10000; i < 14000; i++)
            print "_ZN13some_template9containerISt6vectorIiSaIiEEE14function_" i "ERKS3_PS4_"
        print "_Z5clonev.cold\n_RNvCs1234_5crate4main\n_Zbroken"
    }' >mangled
    awk '{ print ".type " $1 ", %function\n" $1 ": .zero 4\n.size " $1 ", 4" }' mangled >many.s
    gcc -shared -nostdlib many.s -o many
    nm -n many | awk '$3 ~ /^_[ZR]/ { print $1 }' >vaddrs
    { head -n 4001 mangled | c++filt && printf 'crate::main\n_Zbroken\n'; } >expected
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/{many,mangled,vaddrs,expected} .
}

assert_names() { # [OPTION...]; leaves its notes in `notes`
    elf-sym -v -e many -o symbol "$@" <vaddrs >names 2>notes
    cmp names expected
}

@test "the first run stores no names, the second stores them, and the third reads them" {
    assert_names -j 4
    run ! ls "$ELFBOX_CACHE"/*.names

    assert_names -j 4
    assert_contains "$(<notes)" ".names: written"

    assert_names -j 4
    assert_contains "$(<notes)" "demangled names from the cache"
}

@test "stored names serve --frames and the stand-ins, and not those who want them otherwise" {
    assert_names
    elf-sym -e many -o symbol --no-demangle <vaddrs | cmp - mangled
    run ! ls "$ELFBOX_CACHE"/*.names

    assert_names
    elf-sym -e many -o symbol --no-demangle <vaddrs | cmp - mangled
    sed 's/^/many /' vaddrs | elf-sym --frames --vaddr -o symbol | cmp - expected
    "$BUILD/compat/addr2line" -Cf -e many <vaddrs | sed -n '1~2p' | cmp - expected
    sed 's/^/0x/' vaddrs | "$BUILD/compat/llvm-symbolizer" -e many | sed -n '1~3p' |
        cmp - <(sed 's/\[clone \(.*\)\]/(\1)/' expected)
}

@test "damaged names are not used, and are made again" {
    assert_names
    assert_names
    entry=("$ELFBOX_CACHE"/*.names)
    cp "${entry[0]}" sound
    size=$(stat -c %s sound)

    for at in 9 200 5000 $((size / 2)) $((size - 1)); do
        flip_bit "${entry[0]}" "$at"
        assert_names
        assert_names
        cmp "${entry[0]}" sound
    done

    truncate -s $((size / 2)) "${entry[0]}"
    assert_names
    cmp "${entry[0]}" sound
}

@test "names never push their index out of a small cache" {
    export ELFBOX_CACHE_SIZE=600K

    for _ in 1 2 3; do assert_names; done
    assert_contains "$(<notes)" "many: from the cache"
}
