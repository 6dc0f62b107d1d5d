#!/usr/bin/env bats
# elf-stack's values and tail calls on other machines, and beside gdb on real programs' cores.

load ../cli/helpers
load ../cli/stack
load ../cli/values

setup() {
    common_setup
    need_cores
}

# An emulator's core has no floating-point registers, so only those that were saved are known.
assert_emulated() { # ARCH TRIPLE [LEVELS]
    local level
    need "qemu-$1" "$2-gcc"

    for level in ${3:--O0 -O2}; do
        "$2-gcc" "$level" -g -w -static "$VALUES/values.c" -o app
        dump app plain "qemu-$1"
        assert_values values.c "$([[ $level == -O2 ]] || echo '=?gnu')" -e app
    done
    assert_equal "$(elf-stack app core --print share)" "share = 1.5"

    "$2-gcc" -O2 -g -c -DLIBRARY "$VALUES/tail.c" -o relay.o
    "$2-gcc" -O2 -g -static "$VALUES/tail.c" relay.o -o app
    dump app chain "qemu-$1"
    assert_equal "$(functions_with_tail_calls -e app)" 'fault spent [second] [first] main'
    assert_equal "$(elf-stack app core --print ticket)" "ticket = 73"
}

# Prints the counts, and leaves them in $counts.
compare_with_gdb() { # PROGRAM CORE
    need gdb
    elf-stack --locals --json "$1" "$2" >ours
    OURS=ours gdb -q -nx -batch -iex 'set auto-load off' -x "$BATS_TEST_DIRNAME/gdb_values.py" "$1" "$2" >compared
    counts=$(tail -n 1 compared)
    echo "# $counts" >&3
    grep -E '^(missing|different):' compared || true
}

@test "AArch64" {
    assert_emulated aarch64 aarch64-linux-gnu
}

@test "ARM" {
    assert_emulated arm arm-linux-gnueabihf
}

@test "i386" {
    assert_emulated i386 i686-linux-gnu
}

@test "ppc64, in both byte orders" {
    assert_emulated ppc64le powerpc64le-linux-gnu
    assert_emulated ppc64 powerpc64-linux-gnu
}

# Unoptimised, a leaf keeps its caller's frame pointer in a floating-point register.
@test "s390x" {
    assert_emulated s390x s390x-linux-gnu -O2
}

@test "each scalar that gdb gives in Python's core is ours too" {
    "$BATS_TEST_DIRNAME/recordings" "$ELFBOX_CORPUS/recordings" python.core
    compare_with_gdb "$(command -v python3.11d)" "$ELFBOX_CORPUS/recordings/python.core"
    jq -e '.same > 20000 and .missing + .different == 0 and ."tail calls by us" >= ."tail calls by gdb"' <<<"$counts"
}

@test "and in optimised C++, stopped deep inside std::regex" {
    g++ -O2 -g "$TESTBINS/workloads/parse.cpp" -o parse
    gdb -q -nx -batch -iex 'set auto-load off' -ex 'rbreak _Executor.*_M_dfs' -ex run -ex 'continue 40' \
        -ex 'generate-core-file core' parse >/dev/null

    compare_with_gdb parse core
    jq -e '.same > 50 and .missing + .different == 0' <<<"$counts"
}

@test "a Fortran array is shown column by column, as it lies in memory" {
    need gfortran
    cat >grid.f90 <<'END'
program main
    integer :: grid(2, 3)
    grid(1, :) = [11, 12, 13]
    grid(2, :) = [21, 22, 23]
    call abort()
end
END
    gfortran -g grid.f90 -o app
    dump app plain
    assert_contains "$(elf-stack --locals core)" 'grid = {{11, 21}, {12, 22}, {13, 23}}'
}
