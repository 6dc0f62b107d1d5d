#!/usr/bin/env bats
# elf-buildid on files and trees. The right ID is the one that the linker was told to write.

load helpers

LONG_ID=00112233445566778899aabbccddeeff0123456789abcdeffedcba9876543210
ID=${LONG_ID:0:40}

setup() {
    common_setup
    echo 'int main(void) { return 0; }' | gcc -c -xc - -o main.o
}

assert_id() { # FILE ID
    expect 0 elf-buildid -o build_id "$1"
    assert_same "$output" "$2"
}

@test "IDs of any length" {
    for bytes in 3 8 16 20 32; do
        gcc main.o -o app -Wl,--build-id="0x${LONG_ID:0:2*bytes}"
        assert_id app "${LONG_ID:0:2*bytes}"
    done
}

@test "among other owners' notes, with either padding, with and without section headers" {
    need llvm-objcopy-19

    for align in 4 8; do
        cat >notes.s <<ASM
.section .notes, "a", @note; .balign $align
.long 4, 4, 3; .asciz "Xen"; .long 0x80000000; .balign $align
.long 6, 1, 0x100; .asciz "Linux"; .balign $align; .byte 0; .balign $align
.long 4, 20, 3; .asciz "GNU"; .byte $(fold -w2 <<<"$ID" | sed 's/^/0x/' | paste -sd,); .balign $align
.section .note.GNU-stack, "", @progbits
ASM
        gcc main.o notes.s -o app -Wl,--build-id=none
        llvm-objcopy-19 --strip-sections app bare
        assert_id app "$ID"
        assert_id bare "$ID"
    done
}

@test "mold's segment of notes with mixed padding" {
    need mold llvm-objcopy-19
    gcc -fuse-ld=mold main.o -o app -Wl,--build-id="0x$ID"
    llvm-objcopy-19 --strip-sections app

    assert_id app "$ID"
}

@test "32 and 64 bits, in either byte order" {
    need clang-19 ld.lld-19

    for target in i686 aarch64_be powerpc s390x; do
        echo 'int f(void) { return 0; }' | clang-19 --target=$target-linux-gnu -c -xc - -o f.o
        ld.lld-19 -shared f.o -o f.so --build-id="0x$ID"
        assert_id f.so "$ID"
    done
}

@test "Go's own ID, alone and beside a GNU one" {
    need go
    printf 'package main\nfunc main() {}\n' >main.go
    export GOPATH=$PWD/path GOPROXY=off CGO_ENABLED=0
    go build -ldflags='-w -buildid=abc/def' -o alone main.go
    go build -ldflags="-w -buildid=abc/def -B 0x$ID" -o both main.go

    expect 0 elf-buildid -o go_build_id alone
    assert_equal "$output" abc/def
    expect 0 elf-buildid -o go_build_id,build_id both
    assert_equal "$output" "abc/def"$'\t'"$ID"
}

@test "compressed files" {
    need gzip bzip2 xz zstd lz4
    gcc main.o -o app -Wl,--build-id="0x$ID"

    for packer in gzip bzip2 xz zstd lz4 'lz4 -l'; do
        $packer -c <app >packed
        assert_id packed "$ID"
    done
}

@test "the debuglink, the altlink and the package note" {
    need dwz
    build_chain one gcc -g -Xlinker --package-metadata='{"name":"demo","version":"1.0"}'
    build_chain two gcc -g -Douter=second
    dwz -m common.dwz -M ../common.dwz one two
    objcopy --add-gnu-debuglink=two one

    expect 0 elf-buildid --json one
    assert_equal "$(jq -c '[.debuglink, .altlink, .package]' <<<"$output")" \
        '["two","../common.dwz",{"name":"demo","version":"1.0"}]'
}

@test "a file without an ID is unanswered, and the rest are answered" {
    gcc main.o -o none -Wl,--build-id=none
    gcc main.o -o app -Wl,--build-id="0x$ID"

    expect 1 elf-buildid none app
    assert_equal "$output" $'??\tnone\n'"$ID"$'\tapp'
    assert_contains "$stderr" "none: has no build ID"
}

@test "-r gives every ELF file in a stable order, and passes over the rest" {
    gcc main.o -o app -Wl,--build-id="0x$ID"
    mkdir -p tree/{a,b,c}
    tee tree/{a,b,c}/{10..29} <app >/dev/null
    echo text >tree/a/text
    mkfifo tree/b/fifo
    ln -s .. tree/c/loop

    for jobs in 1 4; do
        expect 0 elf-buildid -r -j $jobs tree
        assert_same "$output" "$(printf "$ID\t%s\n" tree/{a,b,c}/{10..29})"
        assert_equal "$stderr" ""
    done
}

@test "paths from standard input, by lines and with -0" {
    gcc main.o -o 'a b' -Wl,--build-id="0x$ID"
    cp 'a b' $'two\nlines'

    expect 0 elf-buildid <<<$'# files\r\na b\r'
    assert_equal "$output" "$ID"$'\ta b'

    expect 0 elf-buildid -0 --json < <(printf '%s\0' $'two\nlines')
    assert_equal "$(jq -r .path <<<"$output")" $'two\nlines'
}
