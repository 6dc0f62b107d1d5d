#!/usr/bin/env bats
# elf-base with one file: one mapping, kernels, and between vaddrs and offsets.

load helpers
load process

setup_file() {
    common_setup
    build_resident app
    build_plugin tiny.so -fuse-ld=lld

    cat >kernel.s <<'ASSEMBLY'
    .section .head.text, "ax"
    .globl _text, _stext, start_kernel
_text: .fill 0x198
    .text
_stext: .fill 0x100
start_kernel: .fill 0x100
ASSEMBLY
    echo 'SECTIONS { . = 0xffffffff81000000; .head.text : { *(.head.text) } .text : { *(.text) } }' >kernel.lds
    as kernel.s -o kernel.o
    ld -T kernel.lds kernel.o -e _text -o image
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/{app,tiny.so,image} .
}

teardown() {
    stop_resident
}

assert_mapping() { # FILE KIND
    expect 0 elf-base -e "$1" -m "$mapping" -o bias,vaddr,offset,kind "$address"
    assert_equal "$output" "$bias"$'\t'"$vaddr"$'\t'"$offset"$'\t'"$2"
}

assert_linked_with() { # FLAG...
    build_resident linked "$@"
    start_resident ./linked

    tell show target
    assert_mapping linked code
    assert_place target -p "$pid"
    assert_same "$(elf-base -e linked -o offset "$vaddr")" "$offset"
    assert_same "$(elf-base -e linked -o vaddr --offset "$offset")" "$vaddr"

    tell show datum
    assert_mapping linked data
    assert_place datum -p "$pid"
    stop_resident
}

@test "GNU ld: PIE, not PIE, 64K pages, and two executable segments" {
    assert_linked_with
    assert_linked_with -no-pie
    assert_linked_with -Wl,-z,max-page-size=65536,-z,noseparate-code
    assert_linked_with -Wl,--section-start=.text=0x400000
    (($(readelf -lW linked | grep -c 'LOAD.* R E ') == 2))
}

@test "lld, whose segments share pages: PIE, not PIE, 64K pages, and a first vaddr as prelink gives" {
    assert_linked_with -fuse-ld=lld
    assert_linked_with -fuse-ld=lld -no-pie
    assert_linked_with -fuse-ld=lld -Wl,-z,max-page-size=65536
    assert_linked_with -fuse-ld=lld -Wl,--image-base=0x10000000
}

@test "mold" {
    assert_linked_with -fuse-ld=mold
}

@test "a library in one page of its file: permissions or the address decide, and nothing else is guessed" {
    start_resident ./app
    tell load ./tiny.so
    tell find plugin_datum
    assert_mapping tiny.so data
    tell find plugin
    assert_mapping tiny.so code

    read -r range _ start _ <<<"$mapping"
    assert_same "$(elf-base -e tiny.so -m "$range r-xp $start" -o bias)" "$bias"
    assert_same "$(elf-base -e tiny.so -m "$range $start" -o bias "$address")" "$bias"

    expect 1 elf-base -e tiny.so -m "$range $start" -o bias
    assert_equal "$output" '??'
    assert_contains "$stderr" 'fits several load segments'
}

@test "a piece of a segment, and a piece that is anonymous" {
    link_with pieces -O1 -w -fno-toplevel-reorder -DPAGE_A_FUNCTION "$TESTBINS/resident/resident.c"
    start_resident ./pieces
    tell move-text
    tell show after
    assert_mapping pieces code

    tell show moved
    expect 1 elf-base -e pieces -m "$mapping" "$address"
    assert_contains "$stderr" 'the mapping is anonymous'
}

@test "an address outside the mapping, and a mapping that fits no segment, each say so" {
    expect 1 elf-base -e app -m '7000-8000 r--p 0' --json 8000 7000
    assert_contains "$(jq -r .error <<<"${lines[0]}")" '0x8000 is outside the mapping'
    assert_equal "$(jq -r .vaddr <<<"${lines[1]}")" 0x0

    expect 1 elf-base -e app -m '7000-8000 r-xp 0' 7010
    assert_contains "$stderr" 'fits no executable load segment'
    expect 1 elf-base -e app -m '7000-8000 900000' 7010
    assert_contains "$stderr" 'fits no load segment'

    expect 2 elf-base -e app -m '8000-7000 0' 7010
    expect 2 elf-base -e app -m nonsense 7010
}

@test "mappings that need no segment: already translated, ET_REL, and ET_DYN without segments" {
    vaddr=$(vaddr_of app main)
    for limit in 0 ffffffffffffffff; do
        assert_equal "$(elf-base -e app -m "0-$limit 0" -o bias,vaddr "$vaddr")" $'0x0\t'"$vaddr"
    done

    object=$BATS_FILE_TMPDIR/resident.o
    moved=$(vaddr_of "$object" moved)
    expect 0 elf-base -e "$object" -m '5000-9000 0' -o bias,vaddr,section "$(printf %x $((0x5000 + moved)))"
    assert_equal "$output" $'0x5000\t'"$moved"$'\t.text'
    expect 1 elf-base -e "$object" -m '5000-9000 1000' 5000
    assert_contains "$stderr" 'not mapped from an offset'

    printf '\0\0' | dd of=tiny.so bs=1 seek=56 conv=notrunc status=none # e_phnum
    assert_equal "$(elf-base -e tiny.so -m '5000-9000 1000' -o bias,vaddr 5010)" $'0x4000\t0x1010'
}

@test "a kernel is known by its contents, and starts at _stext or _text" {
    wanted=$(vaddr_of image start_kernel)
    slid=$(printf %x $((wanted + 0x1e000000)))
    in_kernel() { elf-base -e image -o vaddr "$@"; }

    for offset in 0 ffffffff9f000198 c000000000000000; do
        assert_same "$(in_kernel -m "ffffffff9f000198-ffffffffa0000000 $offset" "$slid")" "$wanted"
    done

    from_text='ffffffff9f000000-ffffffffa0000000 0'
    assert_same "$(in_kernel -m "$from_text" "$slid")" "$wanted"
    assert_same "$(in_kernel -m "$from_text" --reloc-symbol _text "$slid")" "$wanted"
    assert_same "$(in_kernel -m 'ffffffff9f000000-ffffffffa0000000 1e000000' "$slid")" "$wanted"

    # Remapped to 0, where only the symbol's name tells.
    assert_same "$(in_kernel -m '0-100000 0' 100)" "$wanted"
    assert_same "$(in_kernel -m '0-100000 0 [kernel.kallsyms]_text' 298)" "$wanted"

    expect 2 in_kernel -m "$from_text" --reloc-symbol nothing "$slid"
    assert_contains "$stderr" 'has no symbol nothing'

    cp app vmlinux
    assert_equal "$(elf-base -e vmlinux -m '7000-8000 r--p 0' -o bias)" 0x7000
}

@test ".bss has no offset, and a rewritten debug file has none at all" {
    expect 1 elf-base -e app "$(vaddr_of app tail 100)"
    assert_contains "$stderr" '.bss, which has no file offset'
    expect 1 elf-base -e app --offset ffffff
    assert_contains "$stderr" 'in no load segment'

    objcopy --only-keep-debug app app.debug
    expect 2 elf-base -e app.debug --offset 1100
    assert_contains "$stderr" 'the executable is needed'
}

@test "a line that is no address costs only itself" {
    expect 1 elf-base -e app --json - <<<$'0X10\r\nwhat\n\n  20 # a comment'
    assert_equal "$(jq -r '.offset // .input' <<<"$output" | xargs)" '0x10 what 0x20'
}
