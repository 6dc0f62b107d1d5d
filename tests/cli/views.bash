# shellcheck shell=bash
# Recordings with chosen stacks, through the marks of testbins/profiled/called.c.

build_called() { # OUTPUT [FLAG...]
    clang-19 --target=x86_64-linux-gnu -g -nostdlib -static -fuse-ld=lld "${@:2}" "${CALLED:-$TESTBINS/profiled/called.c}" \
        -Wl,--build-id=sha1,-e,main,-z,max-page-size=4096,-z,separate-code,--image-base=0 -o "$1"
}

# The script on standard input calls stacks(COUNT, INNERMOST, ..., OUTERMOST). Each mark is an address in the
# program, and with OTHER added, in the library. Process 5 has the thread 6, and the child 7.
write_stacks() { # OUTPUT [PROGRAM LIBRARY]
    local program=${2:-app} library=${3:-libother.so.1}

    "$PROJECT/tests/cli/recording.py" "$1" <<PYTHON
BASE, OTHER = 0x7f0000000000, 0x100000
$(nm "$program" | awk '$3 ~ /_/ { print $3, "= BASE + 0x" $1 }')
comm(5, "$program")
mmap(5, BASE + 0x1000, 0x1000, 0x1000, "$PWD/$program", "$(build_id_of "$program")")
mmap(5, BASE + 0x1000 + OTHER, 0x1000, 0x1000, "$PWD/$library", "$(build_id_of "$library")")
mmap(5, 0x1000, 0x1000000, 0, "//anon")
fork(5, 5, tid=6); comm(5, "worker", tid=6); fork(7, 5); comm(7, "child")
def stacks(count, *chain, pid=5, **fields):
    for _ in range(count): sample(pid, USER, *chain, **fields)
$(cat)
PYTHON
}
