#!/usr/bin/env bats
# elf-verify's inputs, its search for debug files, its options and its reports.

load helpers
load packages

setup_file() {
    common_setup
    make_root
    make_debs
}

setup() {
    common_setup
    cp -a "$BATS_FILE_TMPDIR"/{root,app.deb,app-dbgsym.deb} .
    app_debug=$(debug_path_of root/usr/bin/app)
}

assert_sound() { # ARGUMENT...
    assert_findings '' "$@"
    assert_contains "$stderr" "2 binaries, 3 debug files: 0 errors"
}

@test "every kind of package is read" {
    need zstd xz bzip2 lz4 python3

    for format in none gzip zstd; do
        make_debs -Z$format
        cp app-dbgsym.deb app-dbgsym.ddeb
        assert_sound app.deb app-dbgsym.ddeb
    done

    for payload in w1.xzdio w1.zstdio; do
        make_rpms $payload
        assert_sound app.rpm app-dbgsym.rpm
    done

    for program in cat gzip xz zstd bzip2 lz4; do
        tar -C root -c . | $program >package
        assert_sound package
    done

    # Alpine's .apk is gzipped tars in a row, all but the last without their end marks.
    echo 'pkgname = app' >.PKGINFO
    { tar -c .PKGINFO | head -c 1024 | gzip && tar -C root -cz usr; } >app.apk
    assert_sound app.apk

    (cd root && python3 -m zipfile -c ../app.zip usr)
    assert_sound app.zip
}

@test "packages, trees and files mix, in any order and from standard input" {
    assert_sound app.deb "$DEBUG"
    assert_sound app-dbgsym.deb root/usr/bin/ root/usr/lib/libgreet.so
    assert_sound < <(printf '%s\r\n' app.deb '# a comment' app-dbgsym.deb)
    assert_sound -0 < <(find root -type f -print0)
}

@test "links resolve in an image whose /usr is merged" {
    ln -s usr/lib root/lib
    ln -s /lib/libgreet.so "${app_debug%/*}/through-link"
    ln -s /bin/app "${app_debug%/*}/without-link"
    ln -s ../../../../../usr/lib/libgreet.so "${app_debug%/*}/relative"

    assert_sound root
}

@test "a truncated or damaged package is corrupt, and no other error follows from it" {
    local size
    make_rpms
    tar -C root -cz usr/lib/debug >app-dbgsym.tgz
    tar -C root -c --zstd usr/lib/debug >app-dbgsym.tar.zst

    for package in app-dbgsym.*; do
        size=$(stat -c %s "$package")
        cp "$package" flipped
        flip_bit flipped $((size - 6))
        head -c $((size - 3)) "$package" >clipped
        head -c $((size * 2 / 3)) "$package" >short
        head -c 100 "$package" >stump

        for damaged in flipped clipped short stump; do
            expect 1 elf-verify -o severity,check,package app.deb $damaged
            assert_equal "$package $(grep ^error <<<"$output" | cut -f 2,3 | sort -u)" "$package corrupt"$'\t'$damaged
        done
    done
}

@test "a bad operand costs only itself" {
    : >empty
    echo 'just text' >text
    mkfifo fifo
    rm "$app_debug"

    assert_findings "error unreadable missing
error corrupt ??
error corrupt ??
error unreadable fifo
error no-debug-file usr/bin/app" missing empty text fifo root
    assert_contains "$stderr" "elf-verify: missing: No such file"
}

@test "a package writes nothing, and its links never reach this machine" {
    need python3
    mkdir temporary outside
    cp "$app_debug" outside/app.debug

    python3 - "${app_debug#root/}" "$PWD/outside" <<'SCRIPT'
import sys, tarfile
debug, outside = sys.argv[1:]
with tarfile.open("odd.tar", "w") as tar:
    for name, target in [(debug, outside + "/app.debug"), ("out", outside), ("a/.build-id/00/11", "11"),
                         ("a/.build-id/00/22", "../" * 20 + outside + "/app.debug")]:
        link = tarfile.TarInfo(name)
        link.type, link.linkname = tarfile.SYMTYPE, target
        tar.addfile(link)
    for name in ["../escaped", "out/escaped"]:
        tar.add("root/usr/bin/app", name)
SCRIPT

    TMPDIR=$PWD/temporary expect 1 elf-verify -o check odd.tar
    assert_equal "$(xargs <<<"$output")" "dangling-link dangling-link dangling-link no-debug-file no-debug-file"
    assert_equal "$(find temporary outside ../escaped -type f 2>/dev/null)" outside/app.debug
}

@test "a large file goes through a temporary file that has no name" {
    mkdir temporary
    truncate -s 20M root/usr/bin/app
    tar -C root -c --zstd . >large.tar.zst

    TMPDIR=$PWD/temporary assert_sound large.tar.zst
    assert_equal "$(ls -A temporary)" ""

    TMPDIR=$PWD/missing expect 1 elf-verify large.tar.zst
    assert_contains "$stderr" "cannot write a temporary file in $PWD/missing"
}

@test "a package that unpacks to more than the limit is refused" {
    truncate -s 65G root/hole
    tar -C root -cS . >sparse.tar
    expect 1 timeout 20 elf-verify sparse.tar
    assert_contains "$stderr" "sparse.tar: unpacks to more than the limit of $((64 << 30)) bytes"

    { tar -c app.deb && head -c 4M /dev/zero; } | gzip -1 >padded.tgz
    expect 1 elf-verify --max-unpacked 1M padded.tgz
    assert_contains "$stderr" "raise --max-unpacked"
}

@test "this machine's debug files are used only when asked for" {
    local libc
    libc=$(gcc -print-file-name=libc.so.6)
    elf-buildid --find-debug "$libc" || skip_unless_ci "libc's debug file is not installed"
    cp "$libc" root/usr/lib/libc.so.6

    assert_findings "error no-debug-file usr/lib/libc.so.6" root
    assert_findings "error no-debug-file usr/lib/libc.so.6" root --fetch
    assert_findings '' root --debug-dir /usr/lib/debug
}

@test "--debug-dir is searched by ID and by debuglink, and what it holds is checked" {
    mv "$DEBUG" by-id
    assert_sound app.deb --debug-dir by-id

    mkdir flat empty
    find by-id -type f -exec cp {} flat \;
    assert_sound app.deb --debug-dir empty --debug-dir flat
    assert_findings "error no-debug-file root/usr/bin/app" root/usr/bin/app --debug-dir empty

    build_app variant -DVARIANT
    objcopy --only-keep-debug variant "flat/${app_debug##*/}"
    assert_findings "error debug-mismatch usr/bin/app" app.deb --debug-dir flat
}

@test "--fetch asks debuginfod for debug files and their dwz file, and nothing else does" {
    for file in "$DEBUG"/.{build-id/*,dwz}/*; do
        install -D "$file" "server/buildid/$(build_id_of "$file")/debuginfo"
    done
    export DEBUGINFOD_URLS=file://$PWD/server

    assert_findings $'warning no-debug-file usr/bin/app\nwarning no-debug-file usr/lib/libgreet.so' app.deb
    expect 1 elf-verify app.deb --fetch --offline
    assert_sound app.deb --fetch
}

@test "a kernel, its compressed modules and its vDSO" {
    need xz zstd
    local modules=lib/modules/6.1.0 name size
    rm -r root
    mkdir -p root/{boot,$modules} "$DEBUG"/{boot,$modules/vdso}

    for name in one two; do
        gcc -g -c -x c - -o module.o <<<"int $name(void) { return 1; }
            int self __attribute__((section(\".gnu.linkonce.this_module\"))) = 1;"
        ld -r --build-id module.o -o "$DEBUG/$modules/$name.ko"
        strip -g "$DEBUG/$modules/$name.ko" -o "root/$modules/$name.ko"
    done
    xz root/$modules/one.ko
    zstd -q --rm root/$modules/two.ko
    gcc -g -shared -nostdlib -Wl,--build-id,-soname=linux-vdso.so.1 -x c - -o "$DEBUG"/$modules/vdso/vdso.so <<<'void f(void) {}'

    # A bzImage: four setup sectors by default, the boot protocol's header, then the payload.
    build_app "$DEBUG"/boot/vmlinux-6.1.0
    strip "$DEBUG"/boot/vmlinux-6.1.0 -o vmlinux
    gzip vmlinux
    size=$(stat -c %s vmlinux.gz)
    python3 -c "import sys; sys.stdout.buffer.write(((bytes(0x202) + b'HdrS\x0f\x02').ljust(0x24c, b'\0') +
        ($size).to_bytes(4, 'little')).ljust(2560, b'\0'))" | cat - vmlinux.gz >root/boot/vmlinuz-6.1.0

    tar -C root -c . >kernel.tar
    assert_findings '' kernel.tar
    assert_contains "$stderr" "3 binaries, 4 debug files"

    mv "$DEBUG" debug
    assert_findings '' root --debug-dir debug
    mv debug "$DEBUG"

    rm "$DEBUG"/boot/vmlinux-6.1.0 "$DEBUG"/$modules/two.ko
    truncate -s -20 root/$modules/one.ko.xz
    assert_findings "error no-debug-file boot/vmlinuz-6.1.0
error corrupt $modules/one.ko.xz
error no-debug-file $modules/two.ko.zst" root --ignore orphan-debug-file
}

@test "a library of data, object files and a static PIE give nothing" {
    gcc -shared -fPIC -Wl,--build-id -x c - -o root/usr/lib/libdata.so <<<'const int table[] = {1};'
    split_off root/usr/lib/libdata.so
    gcc -c "$TESTBINS/package/greet.c" -o root/usr/lib/greet.o
    build_app root/usr/bin/static -static-pie
    split_off root/usr/bin/static

    assert_findings '' root --min-coverage 0
}

@test "--ignore takes a check, or a check and a glob, and --strict fails on warnings" {
    strip "$app_debug"

    for exception in no-dwarf unstripped,no-dwarf no-dwarf:'*.debug' no-dwarf:{app,{,/,./,root/}usr/bin/app}; do
        assert_findings "warning debuglink-crc usr/bin/app" root --ignore "$exception"
        assert_contains "$stderr" "0 errors, 1 warning, 1 ignored"
    done

    expect 1 elf-verify root --ignore 'no-dwarf:*.so'
    expect 1 elf-verify root --ignore no-dwarf --strict
    expect 0 elf-verify root --ignore no-dwarf --ignore debuglink-crc --strict
}

@test "JSON has the fixed keys, in an order that the number of threads does not change" {
    strip "$app_debug"

    expect 1 elf-verify --json root
    assert_equal "$(jq -c 'select(.check == "no-dwarf") | del(.message)' <<<"$output")" \
        "$(jq -nc --arg path "${app_debug#root/}" --arg build_id "$(build_id_of root/usr/bin/app)" \
            '{check: "no-dwarf", severity: "error", package: "root", $path, $build_id, binary: "usr/bin/app"}')"

    assert_same "$(elf-verify -j 8 --require ibt,bti root app.deb root)" "$(elf-verify -j 1 --require ibt,bti root app.deb root)"
}

@test "--junit writes valid XML whatever the names, and overwrites no package" {
    need python3
    local name=$'a<&"\e\n\xff\xef\xbf\xbf]]>'
    build_app "root/usr/bin/$name" -Wl,--build-id=none

    summary() {
        python3 -c 'import xml.etree.ElementTree as tree
suite = tree.parse("report.xml").find("testsuite")
print(suite.get("tests"), len(suite), suite.get("failures"), *[f.get("type") for f in suite.iter("failure")])'
    }

    expect 1 elf-verify --junit report.xml root
    assert_equal "$(wc -l <<<"$output") $(summary)" "2 4 4 1 no-build-id"
    assert_lacks "$output" $'\e'

    expect 1 elf-verify --junit report.xml --strict --ignore no-build-id root
    assert_equal "$(summary)" "4 4 1 unstripped"

    expect 2 elf-verify --junit app.deb app-dbgsym.deb
    cmp app.deb "$BATS_FILE_TMPDIR/app.deb"
    expect 2 elf-verify --junit /dev/full root
}

@test "bad usage is status 2" {
    for arguments in '' '--ignore nonsense root' '--require nonsense root' '--min-coverage 101 root' \
        '--min-coverage nan root' '--max-unpacked big root' '--debug-dir missing root' '--record a b'; do
        # shellcheck disable=SC2086 # the words are meant to split
        expect 2 elf-verify $arguments </dev/null
        assert_contains "$stderr" "--help"
    done
}

@test "the examples of the man page and of the recipes" {
    build_app app
    build_app root/usr/bin/tool -s -DVARIANT
    cp -a root destdir
    check_examples man/elf-verify.1.scd
    check_examples README.md --only ^elf-verify

    for folder in packages upload; do
        make_debs
        mkdir $folder
        mv ./*.deb $folder
        build_app root/usr/bin/tool -s -O0
    done
    check_examples docs/recipes/packaging.md
}

@test "the recipe for rpm passes find-debuginfo's own packages, and stops a build without -g" {
    need find-debuginfo
    cat >app.spec <<SPEC
Name: app
Version: 1
Release: 1
Summary: A test
License: MIT
%description
%{!?_enable_debug_packages:%debug_package}
%prep
%setup -c -T
cp "$TESTBINS"/package/* .
%build
gcc %{flags} -Wl,--build-id app.c greet.c -o app
%install
install -D app %{buildroot}/usr/bin/app
ln %{buildroot}/usr/bin/app %{buildroot}/usr/bin/linked
$(recipe 2)
%files
/usr/bin/*
SPEC

    run_rpmbuild app.spec --define 'flags -g'
    assert_findings '' ./*.rpm
    assert_contains "$stderr" "1 binary, 1 debug file"

    run run_rpmbuild app.spec --define 'flags -g0'
    assert_contains "$output" $'error\tno-dwarf'
}
