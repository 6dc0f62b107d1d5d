# shellcheck shell=bash
# What the tests of the stand-ins share. The requests are in the file `requests`.

ours=$BUILD/compat

# Every third vaddr of some functions.
vaddrs_in() { # FILE FUNCTION-PATTERN
    local start size at

    nm -S "$1" | awk -v names="^($2)$" '$4 ~ names { print $1, $2 }' | while read -r start size; do
        for ((at = 0; at < 0x$size; at += 3)); do printf '0x%x\n' $((0x$start + at)); done
    done | grep .
}

as_gnu() { # ARGUMENT...
    assert_same_files <(addr2line "$@" <requests) <("$ours/addr2line" "$@" <requests)
}

as_llvm() { # ARGUMENT...
    assert_same_files <(llvm-symbolizer-19 "$@" <requests 2>/dev/null) <("$ours/llvm-symbolizer" "$@" <requests)
}

as_llvm_addr2line() { # ARGUMENT...
    assert_same_files <(llvm-addr2line-19 "$@" <requests 2>/dev/null) <("$ours/llvm-addr2line" "$@" <requests)
}
