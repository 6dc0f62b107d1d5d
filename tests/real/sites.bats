#!/usr/bin/env bats
# Each location of gdb's `break` is one of our sites, or is not for a known reason.

load ../cli/helpers

setup() {
    common_setup
    need gdb nm python3
}

assert_agreement() { # NAME
    expect 0 "$BATS_TEST_DIRNAME/gdb_sites.py" "$ELFBOX_CORPUS/$1".{elf,addr} 200
    printf '# %s\n' "${lines[@]}" >&3
}

@test "200 functions and 200 lines of python3.11d" {
    assert_agreement python
}

@test "200 functions and 200 lines of ceph-osd" {
    assert_agreement ceph
}
