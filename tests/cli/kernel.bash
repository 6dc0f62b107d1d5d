# shellcheck shell=bash
# What the tests of kaddr share: the made-up kernels of testbins/kernel.

KERNEL=$TESTBINS/kernel
RELEASE=6.1.0-test
SLIDE=0x1e000000

# Builds one, and leaves $BATS_FILE_TMPDIR/ARCH with its files and ARCH-root with its /proc and /sys.
boot_kernel() { # ARCH
    need clang-19 ld.lld-19 llvm-objcopy-19 python3
    make_fixture "kernel-$1" "$KERNEL/build" "$1" .
    cp -rT "$FIXTURES/kernel-$1" "$BATS_FILE_TMPDIR/$1"
    "$KERNEL/boot.py" "$BATS_FILE_TMPDIR/$1" $SLIDE "$BATS_FILE_TMPDIR/$1-root"
}

# Copies it here, as `build` and `root`, in place of any other.
use_kernel() { # ARCH
    rm -rf build root
    cp -r "$BATS_FILE_TMPDIR/$1" build
    cp -r "$BATS_FILE_TMPDIR/$1-root" root
}

# Puts its debug files where Debian has them.
install_kernel() { # DEBUG-DIR
    install -D build/vmlinux "$1/boot/vmlinux-$RELEASE"
    install -D -t "$1/lib/modules/$RELEASE/kernel/drivers" build/*.ko
}

# The line that has this mark, as crash.c:14.
line_of() { # MARK
    grep -rn "/\* $1 \*/" "$KERNEL" --include='*.c' | sed 's|^[^:]*/||' | cut -d: -f1,2
}

# The address of each symbol of that name in root/proc/kallsyms.
address_of() { # NAME [DISTANCE]
    local address

    awk -v name="$1" '$3 == name { print $1 }' root/proc/kallsyms | while read -r address; do
        printf '0x%x\n' $((0x$address + ${2:-0}))
    done
}

hide_addresses() {
    sed -i 's/^[0-9a-f]*/0000000000000000/' root/proc/kallsyms
    sed -i 's/0x.*/0x0000000000000000/' root/proc/modules root/sys/module/*/sections/.[a-z]*
}
