#!/usr/bin/env bats
# elf-verify --strict as a gate: on whole Debian sources, and on 500 damaged packages.

load ../cli/helpers

setup() {
    common_setup
}

# True when readelf finds DWARF in no file of the tree that has the binary's build ID.
lacks_debug_file() { # BINARY
    local id file
    id=$(build_id_of "$1")
    [[ $id ]] || return

    while read -r file; do
        ! readelf -S "$file" 2>/dev/null | grep -q '\.z\?debug_info' || return
    done < <(awk -v id="$id" '$1 == id { print $2 }' ids)
}

@test "50 sources: most pass, and readelf confirms each finding" {
    local sets=$ELFBOX_CORPUS/source-sets passed=0 total=0 folder check path
    "$BATS_TEST_DIRNAME/source-sets" "$sets"

    for folder in "$sets"/*/; do
        total=$((total + 1))
        run --separate-stderr elf-verify --strict -o check,path "$folder"
        assert_lacks "$stderr" ": 0 binaries"
        ((status)) || { passed=$((passed + 1)) && continue; }

        rm -rf root
        for deb in "$folder"/*.deb; do dpkg-deb -x "$deb" root; done
        find root -type f -exec readelf -n /dev/null {} + 2>/dev/null |
            awk '/^File: / { file = $2 } /Build ID/ { print $3, file }' >ids

        while read -r check path; do
            assert_equal "$folder: $check" "$folder: no-debug-file"
            lacks_debug_file "root/$path" || fail "$folder: $path has its debug file"
        done <<<"$output"
    done

    echo "# $passed of $total pass" >&3
    ((total >= 45 && passed * 10 >= total * 8))
}

@test "whenever gdb cannot name a line, --strict fails" {
    # With this run's variables, the inner one would skip its setup_file.
    expect 0 env -i CASES=500 ELFBOX_BUILD="$BUILD" PATH="$PATH" "$BATS_ROOT/bin/bats" --tap -f 'at random' \
        "$PROJECT/tests/cli/verify-gdb.bats"
    grep '^# 500 cases' <<<"$output" >&3
}

@test "Xen's image is paired with its symbols, and Syslinux's modules are passed over" {
    local xen
    xen=$(apt-cache pkgnames xen-hypervisor- | grep -m 1 -- -dbg) || skip "this archive has no Xen"
    apt-get -qq -o "APT::Sandbox::User=$(id -un)" download "$xen" "${xen%-dbg}" syslinux-common syslinux-efi

    # Debian builds Xen without -g.
    expect 0 elf-verify --strict --ignore no-dwarf .
    assert_contains "$stderr" "1 binary, 1 debug file"
}
