#!/usr/bin/env bats
# The PLTs of the installed system, beside objdump.

load ../cli/helpers

setup() {
    common_setup
}

# Reads paths, and prints PATH, VADDR and NAME for each stub that objdump names.
objdump_stubs() { # OBJDUMP
    xargs -d '\n' "$1" -d -j .plt -j .plt.sec -j .plt.bnd -j .plt.got -j .iplt 2>/dev/null | awk '
        /: +file format / { sub(/: +file format .*/, ""); path = $0 }
        /^[0-9a-f]+ <.*@plt>:$/ { sub(/^0*/, "0x", $1); print path "\t" $1 "\t" substr($2, 2, length($2) - 3) }
    ' | sort
}

# objdump gives each TLS descriptor a stub. They have none, and share one trampoline.
drop_tls_descriptors() {
    xargs -d '\n' readelf -rW <files |
        awk '$3 ~ /_TLSDESC$/ { sub(/@.*/, "", $5); print "\t" ($5 ? $5 : "*ABS*+0x" $4) "@plt" }' >descriptors
    grep -vFf descriptors theirs >kept
    mv kept theirs
}

assert_agrees_with() { # OBJDUMP DIR...
    elf-buildid -r -o path "${@:2}" 2>/dev/null | grep -v '^/usr/lib/debug/' >files
    objdump_stubs "$1" <files >theirs
    [[ $1 != aarch64-* ]] || drop_tls_descriptors
    elf-plt --no-demangle -o path,vaddr,name,resolver <files 2>messages | sort >ours

    # objdump knows an IFUNC only by its resolver's address, and with REL not even that.
    assert_equal "$(grep -vF '*ABS*' theirs | comm -13 <(cut -f1-3 ours) - | head)" ""
    assert_equal "$(grep -F '*ABS*+' theirs | sed 's/\*ABS\*+//; s/@plt$//' |
        comm -13 <(cut -f1,2,4 ours) - | head)" ""
    assert_equal "$(grep 'layout that is not\|known layout' messages)" ""

    [[ -s theirs ]]
    echo "# $1: $(wc -l <theirs) stubs in $(cut -f1 theirs | uniq | wc -l) of $(wc -l <files) files" >&3
}

@test "each stub that objdump names in /usr/bin and /usr/lib has the same name" {
    assert_agrees_with objdump /usr/bin /usr/lib
}

@test "the same in the C libraries of other architectures" {
    assert_agrees_with x86_64-linux-gnu-objdump /usr/i686-linux-gnu/lib

    for target in aarch64-linux-gnu arm-linux-gnueabihf riscv64-linux-gnu s390x-linux-gnu; do
        assert_agrees_with "$target-objdump" "/usr/$target/lib"
    done
}

# objdump names the branches of lazy binding there, to which no call goes.
@test "each import of ppc64le's C library has a stub" {
    libc=/usr/powerpc64le-linux-gnu/lib/libc.so.6

    assert_equal "$(elf-plt -o relocation,name "$libc" 2>/dev/null | sed -n 's/.*JMP_SLOT\t\(.*\)@plt/\1/p' | sort -u)" \
        "$(readelf -rW "$libc" | awk '/JMP_SLOT/ { sub(/@.*/, "", $5); print $5 }' | sort -u)"
}

@test "libc's IRELATIVE stubs are named after their IFUNCs" {
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    nm --without-symbol-versions "$(elf-buildid --find-debug "$libc")" |
        awk '$2 == "i" { sub(/^0*/, "0x", $1); sub(/@.*/, "", $3); print $1 "\t" $3 "@plt" }' | sort >ifuncs

    expect 0 elf-plt -o resolver,name "$libc"
    assert_equal "$(grep ^0x <<<"$output" | sort -u | comm -23 - ifuncs)" ""
    assert_contains "$output" $'\tstrlen@plt'
    assert_contains "$output" $'\tmemcmp@plt'
}
