#!/usr/bin/env bats
# Wherever llvm-symbolizer and gimli agree on a chain of files and lines, ours is the same.

load ../cli/helpers

setup() {
    common_setup
    need llvm-symbolizer-19 "$ELFBOX_CORPUS/gimli"
}

assert_agreement() { # NAME
    expect 0 "$BATS_TEST_DIRNAME/compare.py" elf-sym "$ELFBOX_CORPUS"/{gimli,"$1".elf,"$1".addr}
    echo "# $output" >&3
}

@test "python3.11d" {
    assert_agreement python
}

@test "vmlinux" {
    assert_agreement vmlinux
}

@test "ceph-osd" {
    assert_agreement ceph
}
