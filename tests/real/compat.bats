#!/usr/bin/env bats
# addr2line beside GNU's on large files and under the kernel's scripts, and Rust's own names.

load ../cli/helpers

KERNEL_SOURCE=/usr/src/linux-source-6.1.tar.xz

setup_file() {
    common_setup
    [[ ! -f $KERNEL_SOURCE ]] ||
        tar xf "$KERNEL_SOURCE" --strip-components=2 --wildcards '*/scripts/'{faddr2line,decode_stacktrace.sh,decodecode}
}

setup() {
    common_setup
    need addr2line
    scripts=$BATS_FILE_TMPDIR
    vmlinux=$(realpath "$ELFBOX_CORPUS/vmlinux.elf")
}

# Runs a kernel script with each addr2line, into the files `theirs` and `mine`.
run_both() { # SCRIPT ARGUMENT...; standard input is the file `input`
    [[ -f $scripts/$1 ]] || skip_unless_ci "$KERNEL_SOURCE is missing"
    touch input

    "$scripts/$1" "${@:2}" <input >theirs
    PATH=$BUILD/compat:$PATH "$scripts/$1" "${@:2}" <input >mine
    [[ $(ls "$ELFBOX_CACHE") ]] || fail "the script did not run ours"
}

one_reply_a_line() {
    awk '/^0x/ && NR > 1 { print "" } { printf "%s\t", $0 } END { print "" }'
}

@test "python3.11d: addr2line -afi is GNU's, but where GNU has the wrong file" {
    need llvm-symbolizer-19
    python=$ELFBOX_CORPUS/python.elf

    addr2line -afi -e "$python" <"$ELFBOX_CORPUS/python.addr" | one_reply_a_line >theirs
    "$BUILD/compat/addr2line" -afi -e "$python" <"$ELFBOX_CORPUS/python.addr" | one_reply_a_line >mine
    assert_equal "$(wc -l <mine)" 100000

    paste -d '\n' theirs mine | awk 'NR % 2 { gnu = $0; next } $0 != gnu { print gnu >"theirs.differing"; print }' >differing
    echo "# $((100000 - $(wc -l <differing))) of 100000 are identical" >&3
    (($(wc -l <differing) <= 1000))

    # The rest differ only in the name of the innermost file, and there LLVM agrees with us.
    # GNU names the file that includes a header, and gives crtstuff's functions an empty name.
    without_file() { sed -E 's/^([^\t]*\t[^\t]*\t)[^:]*/\1/' "$1"; }
    diff <(without_file theirs.differing) <(without_file differing)
    diff <(cut -f1 differing | llvm-symbolizer-19 -e "$python" --output-style=JSON | jq -r '.Symbol[0].FileName' | sed 's|.*/||; s/^$/??/') \
        <(cut -f3 differing | sed 's|:.*||; s|.*/||')
}

@test "faddr2line, on the kernel and on a module" {
    run_both faddr2line "$vmlinux" sysrq_handle_crash+0x15 vfs_write+0xc0 do_syscall_64+0x50
    assert_same_files theirs mine
    assert_contains "$(cat mine)" "sysrq_handle_crash at drivers/tty/sysrq.c:"

    run_both faddr2line "$(find "$ELFBOX_CORPUS/amd64/usr/lib/debug" -name loop.ko)" lo_ioctl+0x40 loop_init+0x20
    assert_same_files theirs mine
    assert_contains "$(cat mine)" "drivers/block/loop.c:"
}

@test "decode_stacktrace.sh, on a real panic" {
    cp "$ELFBOX_CORPUS/vm-amd64/panic.log" input

    run_both decode_stacktrace.sh "$vmlinux"
    assert_same_files theirs mine
    assert_contains "$(cat mine)" "drivers/tty/sysrq.c:"
}

@test "Rust names and lines are those of the program's own backtrace, in both manglings" {
    need rustc

    for mangling in '' -Csymbol-mangling-version=v0; do
        rustc -g -O $mangling "$TESTBINS/compat/names.rs" -o names
        ./names | sed '/ - main$/,$d' >backtrace

        # Its full form has addresses, and also hashes and the types of constants, which its usual form leaves out.
        sed -E 's/^ *[0-9]+: +0x[0-9a-f]+ - //; s/^ +at //; s/::h[0-9a-f]{16}$//; s/\[[0-9a-f]{8,16}\]//g; s/([0-9])usize/\1/g' backtrace |
            paste - - >truth
        grep -oP '0x[0-9a-f]+(?= - )' backtrace | uniq |
            elf-sym --maps maps --return-addresses -o function,location | diff truth -
        assert_contains "$(cat truth)" "names::shop::Visit>::visit"
    done
}
