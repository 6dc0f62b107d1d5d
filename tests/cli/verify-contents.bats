#!/usr/bin/env bats
# What elf-verify looks inside, what it refuses, and what it says that it did not check.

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
    cp -a "$BATS_FILE_TMPDIR"/{root,staged,full,app.deb,app-dbgsym.deb} .
}

# Overwrites part of a section with the bytes of a Python expression.
patch_section() { # FILE SECTION OFFSET BYTES
    objcopy --dump-section "$2=section" "$1" /dev/null
    python3 -c "f = open('section', 'r+b'); size = len(f.read()); f.seek($3); f.write($4)"
    objcopy --update-section "$2=section" "$1"
}

assert_refused() { # CHECK PACKAGE
    run --separate-stderr elf-verify -o check,package root "$2"
    assert_equal "$2: $(sort -u <<<"$output")" "$2: $1"$'\t'"$2"
}

@test "DWARF is corrupt wherever elf-sym says that it cannot be read" {
    local section offset size damaged=0

    for section in .debug_info .debug_abbrev .debug_line .debug_rnglists; do
        size=$((0x$(objdump -h full | awk -v name=$section '$2 == name { print $3 }')))

        for offset in 8 $((size / 4)) $((size / 2)) $((size * 7 / 8)); do
            cp full bad
            patch_section bad $section "$offset" "b'\xff' * (size - $offset)"
            [[ $(elf-cache add bad 2>&1) == *'cannot be read'* ]] || continue

            assert_findings "error corrupt bad" bad --ignore unstripped
            damaged=$((damaged + 1))
        done
    done
    ((damaged >= 8))
}

@test "the entries of a dwz, a .dwo and a .dwp file are read too" {
    need llvm-dwp-19
    patch_section "$DEBUG"/.dwz/app.debug .debug_info 20 "b'\xff' * 20"
    assert_findings "error corrupt usr/lib/debug/.dwz/app.debug" root

    build_app split -gsplit-dwarf
    llvm-dwp-19 split-*.dwo -o split.dwp
    for file in split-app.dwo split.dwp; do
        patch_section $file .debug_info.dwo 40 "b'\xff' * 40"
    done
    assert_findings "error corrupt split-app.dwo" split split-*.dwo --ignore unstripped
    assert_findings "error corrupt split.dwp" split split.dwp --ignore unstripped
}

@test "a .deb is corrupt wherever dpkg-deb refuses it" {
    ar x app-dbgsym.deb
    ar rc no-control.deb debian-binary data.tar.*
    ar rc swapped.deb debian-binary data.tar.* control.tar.*
    ar rc headless.deb control.tar.* debian-binary data.tar.*
    run ! dpkg-deb -I headless.deb
    assert_findings "error corrupt headless.deb" root headless.deb

    echo two >debian-binary
    ar rc version.deb debian-binary control.tar.* data.tar.*

    for format in gzip xz zstd; do
        dpkg-deb -Z$format --build staged/app-dbgsym $format.deb
        flip_bit $format.deb $((132 + $(ar p $format.deb "$(ar t $format.deb | grep control)" | wc -c) - 6))
    done

    for package in {no-control,swapped,version,gzip,xz,zstd}.deb; do
        run ! dpkg-deb -I "$package"
        assert_refused corrupt "$package"
    done
}

@test "an .rpm is corrupt wherever rpm refuses it" {
    local size offset
    make_rpms w0.ufdio
    size=$(stat -c %s app.rpm)

    for offset in 97 $(($(grep -abo 'A test' app.rpm | head -n 1 | cut -d : -f 1))) $((size / 2)) $((size - 200)); do
        cp app.rpm bad.rpm
        flip_bit bad.rpm "$offset"
        run ! rpm -K --nosignature bad.rpm
        expect 1 elf-verify -o check,package bad.rpm
        assert_contains "$output" $'corrupt\tbad.rpm'
    done
}

@test "a cut tar or zip is corrupt, as is a bad CRC in a file that is no binary" {
    mkdir texts
    seq 3000 | tee texts/a >texts/b
    tar -cf whole.tar texts/a texts/b
    python3 -c 'import zipfile; z = zipfile.ZipFile("whole.zip", "w"); z.write("texts/a"); z.write("texts/b"); z.close()'
    assert_findings '' root whole.tar whole.zip

    head -c $((512 + ($(stat -c %s texts/a) + 511) / 512 * 512)) whole.tar >between.tar
    head -c -10 whole.zip >ending.zip
    head -c -130 whole.zip >directory.zip
    cp whole.zip crc.zip
    flip_bit crc.zip 9000

    for package in between.tar {ending,directory,crc}.zip; do
        assert_refused corrupt "$package"
    done
}

@test "what cannot be read is unsupported, and not corrupt" {
    cp full newer
    patch_section newer .debug_info 4 "b'\6'"
    cp full lines
    patch_section lines .debug_line 4 "b'\6'"
    objcopy --compress-debug-sections full packed
    printf '\x07' | dd of=packed bs=1 conv=notrunc status=none \
        seek=$((0x$(readelf -SW packed | sed -n 's/.*\.debug_info *PROGBITS *[0-9a-f]* \([0-9a-f]*\).*/\1/p')))
    cp full foreign
    printf '\x04\x00' | dd of=foreign bs=1 seek=18 conv=notrunc status=none

    for file in newer lines packed foreign; do
        assert_findings "warning unsupported $file" $file --ignore unstripped
    done

    ar x app-dbgsym.deb
    printf 'LZIP\1\14 and so on' | tee data.tar.lz >app.tar.lz
    ar rc lzip.deb debian-binary control.tar.* data.tar.lz
    assert_refused unsupported lzip.deb
    assert_refused unsupported app.tar.lz

    install -D app.tar.lz root/usr/lib/modules/6.1.0/one.ko.lz
    install -D <(head -c 9000 /dev/zero) root/boot/vmlinuz-6.1.0
    assert_findings "warning unsupported boot/vmlinuz-6.1.0
warning unsupported usr/lib/modules/6.1.0/one.ko.lz" root
}

@test "nothing-checked; what is passed over is counted, and listed by -v" {
    mkdir empty pool
    tar -C root -cf pool/app.orig.tar .
    echo text >pool/README
    gcc -c "$TESTBINS/package/greet.c" -o pool/greet.o

    expect 1 elf-verify --strict -o check empty
    assert_equal "$output" nothing-checked
    expect 0 elf-verify -v pool root
    assert_contains "$stderr" "passed over 3 other files"
    assert_contains "$stderr" "pool: greet.o: passed over: an object file"
    assert_contains "$stderr" "pool: app.orig.tar: passed over: an archive"
    assert_findings '' --strict pool root
}

@test "the members of a static library need DWARF and marks, but no build ID" {
    local library=root/usr/lib/libgreet.a
    gcc -g -fcf-protection -c "$TESTBINS/package/greet.c" -o a-member-with-a-long-name.o
    gcc -fcf-protection -c -x c - -o data.o <<<'int table[] = {1};'
    gcc -fcf-protection -c -x c - -o bare.o <<<'int bare(void) { return 1; }'
    gcc -g -fcf-protection=none -c -x c - -o unmarked.o <<<'int unmarked(void) { return 1; }'

    ar rcs $library a-member*.o data.o
    assert_findings '' $library --require ibt,shstk,bti
    ar rcs $library unmarked.o
    assert_findings '' root
    assert_findings "error missing-property $library" $library --require ibt
    assert_contains "$output" "1 of its 3 members (unmarked.o)"

    ar rcs $library bare.o
    make_debs
    assert_findings '' app.deb app-dbgsym.deb
    assert_findings "warning no-dwarf usr/lib/libgreet.a" app.deb app-dbgsym.deb --warn 'no-dwarf:*.a'
    assert_contains "$output" "(bare.o)"

    patch_section unmarked.o .debug_info 12 "b'\xff' * 20"
    ar rcs damaged.a unmarked.o
    assert_findings "error corrupt damaged.a" damaged.a
    head -c -100 $library >short.a
    assert_findings "error corrupt short.a" short.a
}

@test "a compressed ELF file is checked, under any name" {
    need xz zstd pzstd bzip2 lz4
    strip full
    seq 100000 >text

    for program in gzip xz zstd pzstd bzip2 lz4; do
        $program <full >root/usr/bin/packed
        $program <text >root/usr/lib/text
        tar -C root -cf root.tar .
        assert_findings "error no-debug-file usr/bin/packed" root
        assert_findings "error no-debug-file usr/bin/packed" root.tar
    done

    gzip <full | head -c -20 >root/usr/bin/packed
    assert_findings "error corrupt usr/bin/packed" root
}

@test "a kernel in a UKI, under any name" {
    mkdir -p root/boot/EFI "$DEBUG"/boot
    strip full -o vmlinux
    objcopy -O pei-x86-64 vmlinux stub.efi
    cp stub.efi root/boot/EFI

    for kernel in cat gzip; do
        $kernel <vmlinux >payload
        objcopy --add-section .linux=payload --change-section-vma .linux=0x2000000 stub.efi root/boot/EFI/os.efi
        assert_findings "error no-debug-file boot/EFI/os.efi" root
        assert_contains "$output" "$(build_id_of full)"
    done

    install_debug_file full "$DEBUG"
    assert_findings '' root
    truncate -s 2000 root/boot/EFI/os.efi
    assert_findings "error corrupt boot/EFI/os.efi" root --ignore orphan-debug-file
}

@test "a .conda package, and a zip with links" {
    need zstd
    echo '{"conda_pkg_format_version": 2}' >metadata.json
    tar -C root -c --zstd . >pkg-app-1-0.tar.zst
    tar -c --zstd full >info-app-1-0.tar.zst
    python3 -m zipfile -c app-1-0.conda metadata.json info-*.zst pkg-*.zst
    assert_findings '' app-1-0.conda
    assert_contains "$stderr" "2 binaries, 3 debug files"

    truncate -s -5 info-*.zst
    python3 -m zipfile -c bad.conda metadata.json pkg-*.zst info-*.zst
    assert_refused corrupt bad.conda

    python3 - <<'SCRIPT'
import zipfile
link = zipfile.ZipInfo("usr/lib/.build-id/00/11")
link.external_attr = 0o120777 << 16
with zipfile.ZipFile("link.zip", "w") as archive:
    archive.writestr(link, "/usr/bin/gone")
SCRIPT
    assert_findings "error dangling-link usr/lib/.build-id/00/11" root link.zip
}

# Only rpm 6 writes that payload for small files. So ours is rewritten, and rpm reads it back.
@test "rpm's format for large files, with hard and symbolic links" {
    need rpm2archive
    ln root/usr/bin/app root/usr/bin/linked
    ln -s ../../../../bin/linked "$(debug_path_of root/usr/bin/app | sed 's/.debug$//')"
    make_rpms w0.ufdio

    for name in app app-dbgsym; do
        python3 "$PROJECT/tests/cli/large_rpm.py" $name.rpm >large-$name.rpm
    done
    grep -q 07070X large-app.rpm
    rpm2archive -n - <large-app.rpm | tar -xO ./usr/lib/libgreet.so | cmp - root/usr/lib/libgreet.so

    assert_findings '' large-app.rpm large-app-dbgsym.rpm
    assert_contains "$stderr" "2 binaries, 3 debug files"
    head -c -3000 large-app.rpm >short.rpm
    assert_refused corrupt short.rpm
}

@test "an overrides file, with comments and a line that matches nothing" {
    cp full root/usr/bin/tool
    printf '%s\r\n' $'\xef\xbb\xbf# built for debugging' '' '  unstripped: usr/bin/t*l  # on purpose' >overrides
    assert_findings '' root --strict --overrides overrides
    assert_contains "$stderr" "1 ignored"

    echo 'no-dwarf,unstripped:*/gone' >>overrides
    assert_findings "warning unused-override overrides" root --overrides overrides
    assert_contains "$output" "line 4 (no-dwarf,unstripped:*/gone)"

    echo 'unstriped' >>overrides
    expect 2 elf-verify root --overrides overrides
    assert_contains "$stderr" "overrides:5: 'unstriped' is no check"
    expect 2 elf-verify root --overrides missing
    expect 2 elf-verify root --overrides <(printf '# old Mac\runstripped\r')
}

@test "an orphan is named by its place, by a link, or by its source" {
    mkdir -p "$DEBUG"/usr/bin
    objcopy --only-keep-debug full "$DEBUG"/usr/bin/my-tool-1.2-3.fc40.x86_64.debug
    expect 0 elf-verify -o check,binary root
    assert_equal "$output" $'orphan-debug-file\tusr/bin/my-tool'
    assert_findings '' root --ignore orphan-debug-file:my-tool

    mkdir -p "$(dirname "$(debug_path_of full)")"
    mv "$DEBUG"/usr/bin/* "$(debug_path_of full)"
    expect 0 elf-verify root
    assert_contains "$output" "built from $TESTBINS/package/app.c"

    ln -s ../../../../sbin/tool "$(debug_path_of full | sed 's/.debug$//')"
    expect 0 elf-verify root --ignore dangling-link
    assert_contains "$output" "(usr/sbin/tool, build ID"
}
