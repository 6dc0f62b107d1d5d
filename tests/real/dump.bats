#!/usr/bin/env bats
# Dumps of Debian's kernels, held against the kernel's own unwinder and log. `dumps` makes them.

load ../cli/helpers

setup() {
    common_setup
    need jq python3 makedumpfile cpio qemu-system-x86_64 qemu-system-aarch64
    export ELFBOX_CACHE=$BATS_FILE_TMPDIR/cache
}

use() { # NAME
    "$BATS_TEST_DIRNAME/dumps" "$ELFBOX_CORPUS" "$1"
    dump=$ELFBOX_CORPUS/dump-$1
    debug=$dump/tree/usr/lib/debug
}

assert_alone() { # VMCORE
    elf-stack --no-cache --json "$1" >stacks
    "$BATS_TEST_DIRNAME/dump_stacks.py" "$dump" <stacks
}

assert_with_lines() { # VMCORE
    elf-stack --debug-dir "$debug" --json "$1" >stacks
    "$BATS_TEST_DIRNAME/dump_stacks.py" "$dump" --lines <stacks
}

# Debian 11's kernel is too old to do without its vmlinux. Debian 12's for arm64 lacks CONFIG_KALLSYMS_ALL.
assert_every_form() { # NAME...
    local name vmcore

    for name; do
        use "$name"
        for vmcore in "$dump"/vmcore.*; do
            [[ $name == arm64* || $name == bullseye ]] || assert_alone "$vmcore"
            assert_with_lines "$vmcore"
        done
    done
}

@test "Linux 6.1 on both architectures, and Linux 5.10" {
    assert_every_form amd64 arm64 bullseye
}

@test "Linux 6.12 with five levels of page tables, and the newest kernel, crashed in an interrupt" {
    assert_every_form trixie sid sid-arm64
}

@test "a crash in an interrupt, and in an NMI" {
    assert_every_form interrupt nmi
}

@test "/proc/vmcore after a panic and after an oops, as it is and as makedumpfile filters it" {
    # Debian 12's makedumpfile predates Linux 6.12, and at level 31 leaves out slab pages there.
    for name in kdump:31 kdump-oops:17; do
        assert_every_form "${name%:*}"

        for form in '-c' '-l' '-E'; do
            makedumpfile "$form" -d "${name#*:}" -F "$dump/vmcore.elf" >filtered.flat 2>/dev/null
            assert_alone filtered.flat

            rm -f filtered
            makedumpfile "$form" -d "${name#*:}" "$dump/vmcore.elf" filtered &>/dev/null
            assert_alone filtered
        done
    done
}

@test "an oops, and stacks that pass through BPF, a kretprobe and the function graph tracer" {
    assert_every_form tracers sid-tracers arm64-oops sid-arm64-oops
}

@test "the log has the console's lines, and the build IDs are those of the packages' files" {
    for name in amd64 arm64 trixie; do
        use $name
        kaddr --dump "$dump/vmcore.kdump" --log --debug-dir "$debug" >log
        grep -aP '^\[ *\d+\.\d+\] [^[]*\S$' "$dump/panic.log" >console
        (($(wc -l <console) > 15))
        assert_equal "$(while read -r line; do grep -qF "$line" log || echo "$line"; done <console)" ''
        grep -q 'sysrq_handle_crash at drivers/tty/sysrq.c' log

        elf-buildid --core "$dump/vmcore.flat" --debug-dir "$debug" >ids
        assert_equal "$(grep -cE '\[(kernel|loop|qemu_fw_cfg)\]' ids)" 3
        assert_same "$(awk '$2 == "[loop]" { print $1 }' ids)" "$(build_id_of "$(find "$debug" -name loop.ko)")"
        assert_same "$(awk '$2 == "[kernel]" { print $1 }' ids)" "$(build_id_of "$(find "$debug" -type f -name 'vmlinux*')")"
    done
}
