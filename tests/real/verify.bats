#!/usr/bin/env bats
# elf-verify on Debian's own packages, and the recipes that need a distribution's tools.

load ../cli/helpers
load ../cli/packages

setup() {
    common_setup
    debs=$ELFBOX_CORPUS/debs
}

# Checks that nothing is found, and that every ELF file that the packages hold was looked at.
assert_clean_pair() { # DEB...
    local counted deb held=0
    expect 0 elf-verify --strict "$@"
    assert_equal "$output" ""

    for deb; do
        held=$((held + $(dpkg-deb --fsys-tarfile "$deb" | count_binaries)))
    done
    counted=$(grep -oP '\d+(?= (binar|debug file))' <<<"$stderr" | paste -sd +)
    ((held > 0))
    assert_equal $((counted)) $held
}

count_binaries() {
    python3 -c 'import sys, tarfile
with tarfile.open(fileobj=sys.stdin.buffer, mode="r|", bufsize=1 << 16) as tar:
    print(sum(f.isreg() and (tar.extractfile(f).read(4) == b"\x7fELF" or "/vmlinuz" in f.name) for f in tar))'
}

@test "libc6 with libc6-dbg" {
    assert_clean_pair "$debs"/amd64/libc6{,-dbg}_*.deb
}

@test "ceph-osd with ceph-osd-dbg" {
    assert_clean_pair "$debs"/amd64/ceph-osd{,-dbg}_*.deb
}

@test "the amd64 cloud kernel with its -dbg" {
    assert_clean_pair "$debs"/amd64/linux-image-*.deb
}

@test "the arm64 cloud kernel with its -dbg" {
    assert_clean_pair "$debs"/arm64/linux-image-*.deb
}

@test "vmlinuz is paired with its own vmlinux, and with no other" {
    assert_findings '' "$ELFBOX_CORPUS"/amd64/{boot/vmlinuz-*,usr/lib/debug/boot/vmlinux-*}

    expect 1 elf-verify -o check "$ELFBOX_CORPUS"/{amd64/boot/vmlinuz-*,arm64/usr/lib/debug/boot/vmlinux-*}
    assert_equal "$(xargs <<<"$output")" "no-debug-file orphan-debug-file"
}

@test "a -dbg package of another version is caught" {
    local other
    other=$(find "$debs/other" -name 'libc6-dbg_*.deb' 2>/dev/null | head -n 1)
    [[ $other ]] || skip_unless_ci "the corpus has no libc6-dbg of another version"

    expect 1 elf-verify -o severity,check,path "$debs"/amd64/libc6_*.deb "$other"
    assert_contains "$output" $'error\tno-debug-file\tlib/x86_64-linux-gnu/libc.so.6'
    assert_contains "$output" orphan-debug-file
}

@test "a terminal shows progress, and Ctrl-C leaves no file behind" {
    need script
    mkdir temporary

    TMPDIR=$PWD/temporary run script -qec "timeout --foreground -s INT 2.5 elf-verify -j 1 $debs/amd64/linux-image-*-dbg_*" /dev/null </dev/null
    assert_equal "$status" 124
    [[ $output =~ reading\ [0-9]+% ]]
    assert_equal "$(ls -A temporary)" ""
}

@test "the recipe for debian/rules passes a sound build, and stops one that strips too soon" {
    need dh dpkg-buildpackage
    mkdir -p app/debian
    cd app
    cp "$TESTBINS"/package/* .

    printf '%s\n' 'Source: app' 'Maintainer: Nobody <nobody@example.invalid>' 'Rules-Requires-Root: no' \
        'Build-Depends: debhelper-compat (= 13)' '' 'Package: app' 'Architecture: any' \
        'Description: a test' >debian/control
    printf '%s\n' 'app (1) unstable; urgency=low' '' '  * A test.' '' \
        ' -- Nobody <nobody@example.invalid>  Mon, 01 Jan 2024 00:00:00 +0000' >debian/changelog
    # shellcheck disable=SC2016 # for make
    printf '%s\n' '#!/usr/bin/make -f' '%:' $'\tdh $@' 'override_dh_auto_install:' \
        $'\tgcc -g app.c greet.c -o app' $'\tinstall -D app debian/app/usr/bin/app' \
        $'\tgcc -g $(EXTRA) -O1 app.c greet.c -o debian/app/usr/bin/second' "$(recipe 1)" >debian/rules
    chmod +x debian/rules

    expect 0 dpkg-buildpackage -b -uc -d
    assert_contains "$stderr" "elf-verify: 2 binaries, 3 debug files: 0 errors, 0 warnings"

    DEB_BUILD_OPTIONS=nostrip expect 0 dpkg-buildpackage -b -uc -d
    DEB_BUILD_OPTIONS=noautodbgsym expect 0 dpkg-buildpackage -b -uc -d

    EXTRA=-s expect 2 dpkg-buildpackage -b -uc -d
    assert_contains "$output" $'error\tno-debug-file\t../app_1_'
}

@test "the recipe for a whole archive" {
    need parallel jq
    make_root
    rm "$(debug_path_of root/usr/bin/app)"
    make_debs

    mkdir -p pool/main/{a/app,g/glibc}
    mv app.deb pool/main/a/app/app_1_all.deb
    mv app-dbgsym.deb pool/main/a/app/app-dbgsym_1_all.ddeb
    cp "$debs"/amd64/libc6{,-dbg}_*.deb pool/main/g/glibc
    echo : >hosts

    HOME=$PWD expect 0 bash -ec "$(recipe 3 && recipe 4)"
    assert_equal "$(wc -l <./jobs) $(tail -n 1 <<<"$output" | xargs)" "2 1 error no-debug-file"
    assert_equal "$(jq -r .package findings.jsonl)" pool/main/a/app/app_1_all.deb
}
