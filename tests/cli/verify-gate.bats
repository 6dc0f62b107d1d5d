#!/usr/bin/env bats
# elf-verify in a distribution's CI: what a build leaves, severities, baselines, and sources.

load helpers
load packages

setup_file() {
    common_setup
    make_root
    make_debs
    build_app full -O2
}

setup() {
    common_setup
    cp -a "$BATS_FILE_TMPDIR"/{root,full,app.deb,app-dbgsym.deb} .
}

write_changes() { # FILE...
    printf '%s\n' '-----BEGIN PGP SIGNED MESSAGE-----' 'Hash: SHA512' '' 'Format: 1.8' 'Changes:' \
        ' app (1) unstable; urgency=low' ' .' '   * Drop old.deb' 'Checksums-Sha256:'
    for file; do echo " $(sha256sum <"$file" | cut -c 1-64) $(stat -c %s "$file") $file"; done
    echo 'Files:'
    for file; do echo " $(md5sum <"$file" | cut -c 1-32) $(stat -c %s "$file") utils optional $file"; done
}

@test "a .changes file stands for its packages, which must be those that it lists" {
    echo source >app.dsc
    mkdir out
    write_changes app.dsc app.deb app-dbgsym.deb >out/app.changes
    sed 's/$/\r/' out/app.changes | iconv -t UTF-16 >out/windows.changes
    mv ./*.deb out

    for changes in out/{app,windows}.changes; do
        assert_findings '' --strict "$changes"
        assert_contains "$stderr" "2 binaries, 3 debug files"
    done

    make_debs -Zgzip
    mv app.deb out
    assert_findings "error corrupt ??" out/app.changes
    assert_contains "$output" "app.deb does not have the SHA-256"

    rm out/app-dbgsym.deb
    expect 1 elf-verify out/app.changes --ignore corrupt
    assert_contains "$stderr" "out/app-dbgsym.deb: No such file"
}

@test "the packages in a folder are opened, once each, but not those that a root ships" {
    mkdir -p pool/{a,b} root/usr/share
    cp app.deb pool/a
    cp app-dbgsym.deb pool/b
    ln -s a/app.deb pool/latest.deb
    assert_findings '' --strict pool pool/a/app.deb
    assert_contains "$stderr" "2 binaries, 3 debug files"

    truncate -s 100 pool/b/*.deb
    expect 1 elf-verify -o check,package pool
    assert_contains "$output" $'corrupt\tpool/b/app-dbgsym.deb'

    cp pool/b/*.deb root/usr/share
    assert_findings '' --strict root
}

@test "an image, and an archive of packages, are errors that say what to give" {
    mkdir -p docker/0 oci/blobs/sha256 tars
    tar -C root -cf docker/0/layer.tar .
    gzip -1 <docker/0/layer.tar >"oci/blobs/sha256/$(sha256sum <docker/0/layer.tar | cut -c 1-64)"
    echo '[]' | tee docker/manifest.json >oci/oci-layout
    tar -C docker -cf docker.tar .
    tar -C oci -czf oci.tgz .

    for image in docker.tar oci.tgz oci; do
        assert_findings "error unopened-archive ??" $image root
        assert_contains "$output" "docker export"
    done

    tar -cf artifacts.tar app.deb
    assert_findings "error unopened-archive app.deb" artifacts.tar root
    cp docker/0/layer.tar tars/app.tar
    assert_findings "error unopened-archive app.tar" tars
    tar -C tars -cf nested.tar app.tar
    assert_findings "error unopened-archive app.tar" nested.tar
    cp ./*.deb tars
    cp tars/app.tar tars/app_1.orig.tar
    assert_findings "warning unopened-archive app.tar" tars

    rm -r root/usr/{bin,lib}/*
    cp tars/app.tar root/usr/lib
    tar -C root -cf data.tar .
    assert_findings "warning nothing-checked ??" data.tar
}

@test "the two headers of a zip's member must agree" {
    need python3
    python3 -m zipfile -c sound.zip full
    assert_findings "warning unstripped full" sound.zip

    for field in 8:compression 14:CRC 22:size 30:name; do
        cp sound.zip bad.zip
        flip_bit bad.zip "${field%:*}"
        assert_findings "error corrupt ??" bad.zip
        assert_contains "$output" "differ in its ${field#*:}"
    done
}

@test "a multiboot image is paired by its ID, and a boot loader's module is passed over" {
    [[ $(uname -m) == x86_64 ]] || skip "this is no x86 machine"
    printf '%s\n' '.long 0x1badb002, 0, -0x1badb002' '.globl _start' '.type _start, @function' '_start: hlt' >boot.s
    gcc -g -nostdlib -static -Wl,--build-id=0x01020304,-Ttext=0xffff82d040200000 boot.s -o "$DEBUG/xen-syms"
    as --32 boot.s -o boot.o
    ld -m elf_i386 -s --build-id=0x01020304 boot.o -o root/xen
    ld -m elf_i386 -s -shared boot.o -o root/usr/lib/menu.c32

    assert_findings '' --strict root
    assert_contains "$stderr" "3 binaries, 4 debug files"
}

@test "--list-checks names what the other options take, and what the manual explains" {
    expect 0 elf-verify --list-checks --json
    assert_equal "$(jq -r 'select(.severity == "off").check' <<<"$output" | xargs)" "build-path missing-source"
    assert_same "$(jq -r '[.check, .severity, .message] | @tsv' <<<"$output")" "$(elf-verify --list-checks)"

    for check in $(jq -r .check <<<"$output"); do
        grep -qx "\*$check\*" "$PROJECT/man/elf-verify.1.scd"
    done
    assert_findings '' full --ignore "$(jq -r .check <<<"$output" | paste -sd ,)"
}

@test "--error and --warn, as options and in a file; a glob beats a whole check" {
    cp full root/usr/bin/one
    cp full root/usr/bin/two

    assert_findings $'error unstripped usr/bin/one\nwarning unstripped usr/bin/two' root --error unstripped:one
    assert_findings "error unstripped usr/bin/two" root --ignore unstripped:one --error unstripped
    assert_findings "warning unstripped full" full --error unstripped --warn unstripped

    printf '%s\n' 'warn unstripped:two' '--error unstripped' 'error corrupt  # matches nothing' >overrides
    assert_findings $'error unstripped usr/bin/one\nwarning unstripped usr/bin/two' root --overrides overrides
}

@test "excusing one path excuses no other" {
    assert_findings "warning no-debug-file usr/lib/libgreet.so" app.deb --ignore no-debug-file:app

    truncate -s -9 "$DEBUG/.dwz/app.debug"
    assert_findings "error corrupt usr/lib/debug/.dwz/app.debug" root --ignore corrupt:app
    assert_findings '' root --ignore corrupt:app --ignore corrupt:libgreet.so

    # What a package that cannot be read might hold is not taken on trust.
    printf 'LZIP\1\14 and so on' >dbg.tar.lz
    head -c 100 app-dbgsym.deb >short.deb
    mkdir empty
    expect 1 elf-verify app.deb dbg.tar.lz --debug-dir empty
    expect 1 elf-verify app.deb short.deb --debug-dir empty --ignore corrupt
}

# A release whose program has no DWARF, and which has an orphan. Each has other build IDs.
make_release() { # NAME FLAG
    rm -rf root
    mkdir -p root/usr/bin

    build_app root/usr/bin/$'t\xffool' -g0 "$2"
    build_app root/usr/bin/gone -DVARIANT "$2"
    for binary in root/usr/bin/*; do split_off "$binary"; done
    rm root/usr/bin/gone
    tar -C root -cf "$1" .
}

@test "--baseline goes by the binary's path, not by a package's name or a build ID" {
    make_release app_1.tar -O0
    expect 1 elf-verify --json app_1.tar
    echo "$output" >old
    jq -s . old >array
    { echo "$stderr" && cat old; } | sed 's/$/\r/' | iconv -t UTF-16 >windows
    make_release app_2.tar -O2

    for baseline in old array windows; do
        assert_findings '' --strict --baseline $baseline app_2.tar
        assert_contains "$stderr" "$(wc -l <old) in the baseline"
    done

    assert_findings "warning unstripped full" --baseline old app_2.tar full
    expect 1 elf-verify --baseline old app_2.tar --error orphan-debug-file -o check
    assert_equal "$output" orphan-debug-file

    mv root/usr/bin/t* root/usr/bin/renamed
    expect 1 elf-verify --baseline old root -o check,binary
    assert_equal "$output" $'no-dwarf\tusr/bin/renamed'
}

@test "what is no baseline is refused, with the line" {
    elf-verify --json full >whole
    { cat whole && head -c 40 whole; } >short
    elf-verify full >text
    elf-verify --json -o check full >thin

    for baseline in short:2 text:1 thin:1; do
        expect 2 elf-verify --baseline "${baseline%:*}" full
        assert_contains "$stderr" "$baseline: "
    done
    assert_findings "warning unstripped full" --baseline /dev/null full
}

@test "build-path and missing-source, off unless they are named" {
    local checks=(--ignore unstripped --warn 'build-path,missing-source') sources=root/usr/src/debug/app-1
    cp "$TESTBINS"/package/* .

    for version in 4 5; do
        rm -rf root && mkdir -p root/usr/bin $sources
        for map in "$PWD" . /usr/src/debug/app-1; do
            gcc -O1 -gdwarf-$version -ffile-prefix-map="$PWD=$map" app.c greet.c -Wl,--build-id -o app
            cp app twin
            dwz -m root/usr/bin/common.debug -M common.debug app twin
            cp app root/usr/bin
            assert_findings '' root --ignore unstripped

            case $map in
            .) assert_findings '' root "${checks[@]}" ;;
            "$PWD")
                assert_findings "warning build-path usr/bin/app" root "${checks[@]}"
                assert_contains "$output" "$PWD/app.c"
                ;;
            *)
                cp app.c greet.h $sources
                assert_findings "warning missing-source usr/bin/app" root "${checks[@]}"
                assert_contains "$output" "1 of its source files ($map/greet.c)"
                cp greet.c $sources
                assert_findings '' root "${checks[@]}"
                ;;
            esac
        done
    done
}
