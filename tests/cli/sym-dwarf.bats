#!/usr/bin/env bats
# One program, built every way. The right frames are those that the program reports.

load helpers

setup() {
    common_setup
}

@test "DWARF 2 to 5, from gcc and clang" {
    for version in 2 3 4 5; do
        for compiler in gcc clang-19; do
            build_chain app "$compiler" -gdwarf-$version
            assert_chain app
        done
    done
}
