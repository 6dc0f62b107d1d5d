#!/usr/bin/env bats
# Whole commands on damaged binaries, with libelf and libdw in the path. MUTANTS sets how many of each.

load helpers

setup() {
    common_setup
    need python3 clang-19 dwz
}

assert_survives_mutants_of() { # FILE...
    expect 0 python3 "$BATS_TEST_DIRNAME/mutate.py" "${MUTANTS:-10}" "$@"
    assert_equal "$output" "$((${MUTANTS:-10} * $#)) mutants, 0 failed"
}

@test "programs" {
    build_chain plain gcc -g -fcf-protection -Wl,-z,ibt
    build_chain old clang-19 -gdwarf-2
    build_chain compressed gcc -g -gz -flto

    assert_survives_mutants_of plain old compressed
}

@test "programs whose debug information is in other files" {
    build_chain split clang-19 -g -gsplit-dwarf
    build_chain one gcc -g
    build_chain two gcc -g -Douter=second
    dwz -m common.dwz -M common.dwz one two

    assert_survives_mutants_of split one
}

@test "object files of other architectures" {
    for target in riscv64 powerpc64 i686; do
        clang-19 --target=$target-linux-gnu -O2 -g -c "$TESTBINS/chain/chain.c" -o $target.o
    done

    assert_survives_mutants_of ./*.o
}
