#!/usr/bin/env bats
# Every binary of testbins/recipes. A stub's right name is that of the function whose call lands there.

load helpers

setup_file() {
    common_setup
    need clang-19 ld.lld-19 ld.mold eu-strip x86_64-linux-gnu-gcc \
        {aarch64,riscv64,s390x,powerpc64}-linux-gnu-ld arm-linux-gnueabihf-ld
    "$TESTBINS/build" . >names

    # As lines of PATH, VADDR and NAME.
    grep '' ./*.truth | sed 's/^..//; s/\.truth:/\t/' | sort >truth
}

setup() {
    common_setup
    cd "$BATS_FILE_TMPDIR" || return
}

list_all() { # SUFFIX
    sed "s/\$/$1/" names | elf-plt --no-demangle -o path,vaddr,name | sed "s/$1\t/\t/" | sort
}

@test "each binary has a right answer for each of its calls" {
    (($(wc -l <names) > 190))
    assert_equal "$(cut -f1 truth | uniq -c | awk '{ print $2, $1 }' | sort)" \
        "$(awk '{ print $1, /static/ ? 2 : /thumbv7m/ ? 6 : 8 }' names | sort)"
}

@test "every stub has its name, from the file's own symbols or from its debug file" {
    for suffix in '' .full; do
        assert_equal "$(list_all "$suffix" | comm -13 - truth)" ""
    done
}

@test "every byte of every PLT is understood, and nothing else is named" {
    expect 0 elf-plt --no-demangle -o path,vaddr,name <names
    assert_equal "$stderr" ""

    # On ppc64 a function whose address is taken has a second stub, which no call goes to.
    assert_equal "$(sort <<<"$output" | comm -23 - truth | grep -vP '\t\.plt$' |
        grep -vP '^ppc64.*\t(taken|picked|chosen)@plt$')" ""
}

@test "without section headers, the same stubs are found" {
    # Nothing then leads to the TOC of ELFv1.
    local lost='^ppc64v1'

    list_all .bare 2>/dev/null >bare || true
    assert_equal "$(grep -vE "$lost|picked|chosen" truth | comm -13 bare -)" ""
    assert_equal "$(cut -f1,2 bare | comm -13 - <(grep -vE "$lost" truth | cut -f1,2))" ""
    assert_equal "$(grep -v '??$' bare | comm -23 - <(list_all ''))" ""
}

@test "without section headers, the debug file names the stubs of IFUNCs, in a static program too" {
    grep -P '^[^\t]*static|^ppc64le-\w*-shared' truth >wanted

    for name in $(cut -f1 wanted | uniq); do
        install_debug_file "$name.full" debug
        elf-sym --no-cache --no-demangle --debug-dir debug -e "$name.bare" -o path,vaddr,place < <(cut -f1 "$name.truth")
    done | sed 's/\.bare//; s/+0x0$//' | sort >answers

    assert_same_files wanted answers
}

@test "elf-sym names every stub, whatever the linker called it" {
    while read -r name; do
        elf-sym --no-cache --symbols-only --no-demangle -e "$name" -o path,vaddr,place < <(cut -f1 "$name.truth")
    done <names | sort >answers

    assert_same "$(sed 's/+0x0$//' answers)" "$(<truth)"
}

@test "slots, relocations and versions are those that readelf shows" {
    sed 's/$/.full/' names | xargs readelf -rW |
        awk '/^File:/ { file = $2 } /^[0-9a-f]+ / { sub(/^0*/, "0x", $1); print file, $1, $3, $3 ~ /IREL/ ? "" : $5 }' |
        sort >relocations

    sed 's/$/.full/' names | elf-plt --no-demangle --json | jq -r 'select(.got) | [.path, .got, .relocation,
        if .resolver then "" else (.name | rtrimstr("@plt")) + (.version // "" | sub("^(?=.)"; "@")) end] | join(" ")' |
        sort -u >slots

    grep -q fn2@LIBRARY_2 slots
    assert_equal "$(comm -23 slots relocations)" ""
}

@test "landing pads" {
    pads() { elf-plt -o name,landing_pad "$1" | awk '/^fn/ { print $2 }' | sort -u; }

    for name in {x86_64,i386}-{bfd,lld}-cet x86_64-gold-cet x32-bfd-cet; do
        assert_equal "$(pads "$name")" ibt
    done
    assert_equal "$(pads aarch64-bfd-bti-fixed)" bti
    assert_equal "$(pads aarch64-bfd-pac)$(pads x86_64-bfd-shared)" '????'
}
