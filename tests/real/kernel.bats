#!/usr/bin/env bats
# kaddr on Debian's amd64 and arm64 kernels, as they booted and panicked under KASLR.

load ../cli/helpers

setup() {
    common_setup
    need jq llvm-symbolizer-19 pahole
    export ELFBOX_CACHE=$BATS_FILE_TMPDIR/cache
}

use() { # ARCH
    vm=$ELFBOX_CORPUS/vm-$1
    debug=$ELFBOX_CORPUS/$1/usr/lib/debug
    vmlinux=$(echo "$debug"/boot/vmlinux-*)
    map=$(echo "$debug"/boot/System.map-*)
    vmlinuz=$(echo "$ELFBOX_CORPUS/$1"/boot/vmlinuz-*)
    awk '$2 ~ /^[tTwW]$/ && $3 !~ /^\$/' "$vm/proc/kallsyms" >symbols
    (($(wc -l <symbols) > 10000))
}

# Turns llvm-symbolizer's JSON into "chain.h:12 < chain.c:5", as our_lines does ours.
their_lines() {
    llvm-symbolizer-19 --output-style=JSON --functions=none -e "$vmlinux" |
        jq -r '[.Symbol[] | select(.Line > 0) | "\(.FileName | sub(".*/"; "")):\(.Line)"] | join(" < ")'
}

our_lines() {
    jq -r '[.frames[] | select(.line) | "\(.source | sub(".*/"; "")):\(.line)"] | join(" < ")'
}

@test "the slide is the panic's Kernel Offset" {
    for arch in amd64 arm64; do
        use $arch
        expect 0 kaddr --root "$vm" --debug-dir "$debug" --kaslr
        assert_same "$output$stderr" "$(grep -oP 'Kernel Offset: \K\w+' "$vm/panic.log")"
    done
}

@test "every text symbol resolves to itself or an alias, with and without the debug package" {
    for arch in amd64 arm64; do
        use $arch

        for debug_dir in nowhere "$debug"; do
            cut -d' ' -f1 symbols | ELFBOX_CACHE=$PWD/${debug_dir##*/} kaddr --root "$vm" --debug-dir "$debug_dir" \
                --no-inlines -o address,symbol,symbol_offset,module,vaddr >answers
            assert_same "$(wc -l <answers)" "$(wc -l <symbols)"

            # System.map has aliases that kallsyms leaves out.
            assert_equal "$(awk 'FILENAME != "answers" { listed["0x" $1, $3, $4 ? $4 : "[kernel]"]; next }
                $3 != "0x0" || !(($1, $2, "[" $4 "]") in listed || ($5, $2, "[" $4 "]") in listed)' \
                "$vm/proc/kallsyms" "$map" answers)" ""
        done
        echo "# $arch: $(wc -l <symbols) symbols" >&3
    done
}

@test "every text symbol has a line where llvm-symbolizer has one, and each of a module has" {
    for arch in amd64 arm64; do
        use $arch
        grep -v '\[' symbols | cut -d' ' -f1 | kaddr --root "$vm" --debug-dir "$debug" --json >answers

        jq -r .vaddr answers | their_lines | paste <(our_lines <answers) - >pairs
        (($(cut -f2 pairs | grep -c .) > 10000))
        assert_equal "$(awk -F'\t' '!$1 && $2' pairs)" ""
        echo "# $arch: $(grep -c '^[^	]' pairs) of $(wc -l <pairs) have a line" >&3

        grep '\[' symbols | cut -d' ' -f1 | kaddr --root "$vm" --debug-dir "$debug" --json >answers
        [[ -s answers ]]
        assert_equal "$(jq -c 'select(.frames[-1].line == null)' answers)" ""
    done
}

@test "every function is found by its size, as the kernel would print it" {
    for arch in amd64 arm64; do
        use $arch
        python3 "$BATS_TEST_DIRNAME/kernel_frames.py" "$vm/proc/kallsyms" >frames
        (($(wc -l <frames) > 10000))

        cut -f2 frames | kaddr --root "$vm" --debug-dir "$debug" --no-inlines -o address,input | sort -u >answers
        assert_equal "$(sort -u frames | comm -23 - answers)" ""
    done
}

@test "every frame of both panics has llvm-symbolizer's lines for its call" {
    for arch in amd64 arm64; do
        use $arch
        kaddr --decode --json --debug-dir "$debug" "$vm/panic.log" >answers

        grep -oP '[\w.]+\+0x\w+(?=/0x)' "$vm/panic.log" | while IFS=+ read -r name offset; do
            printf '0x%x\n' $((0x$(grep -m 1 " $name\$" "$map" | cut -c1-16) + offset - 1))
        done | their_lines >expected

        assert_same "$(our_lines <answers)" "$(<expected)"
        assert_equal "$(grep -c '^$' expected)" 0
        echo "# $arch: $(wc -l <expected) frames" >&3

        expect 0 kaddr --decode --debug-dir "$debug" "$vm/panic.log"
        assert_contains "$(grep -v ' ? ' <<<"$output" | grep -A 1 ' panic+0x' | tail -n 1)" \
            "sysrq_handle_crash at drivers/tty/sysrq.c:"
    done
}

@test "the three tpbase methods agree with pahole, also from the stripped vmlinuz" {
    for pair in amd64:fsbase arm64:tp_value; do
        use "${pair%:*}"
        truth=$(pahole -F dwarf -E --hex -C task_struct "$vmlinux" | grep -oP " ${pair#*:}; +/\* +\K0x\w+")
        echo "# ${pair%:*}: $truth" >&3

        for method in btf dwarf code; do
            expect 0 kaddr --tpbase --method $method -e "$vmlinux"
            assert_same "$output" "$truth"
        done
        for method in btf code; do
            expect 0 kaddr --tpbase --method $method -e "$vmlinuz" --root "$vm" --no-cache
            assert_same "$output" "$truth"
        done
    done
}

@test "a snapshot of the booted kernel is all of it, and its IDs are the packages'" {
    for arch in amd64 arm64; do
        use $arch
        expect 0 kaddr --root "$vm" --snapshot $arch
        diff -r -x panic.log -x .note.Linux -x .note.gnu.property "$vm" $arch

        expect 0 elf-buildid --kernel --root $arch
        assert_contains "$output" "$(build_id_of "$vmlinux")"$'\t[kernel]'
        assert_contains "$output" "$(build_id_of "$(find "$debug" -name fuse.ko)")"$'\t[fuse]'
    done
}

@test "inside a guest: /proc/kcore, a snapshot, kptr_restrict, a module's stack and a RIP line" {
    need qemu-system-x86_64 cpio
    [[ $(uname -m) == x86_64 ]] || skip "our kaddr would not run in the guest"
    use amd64

    mkdir -p guest/{bin,dev,mnt,proc,sys} saved
    cp "$ELFBOX_CORPUS/amd64/bin/busybox" "$BUILD/bin/kaddr" guest/bin
    cp "$BATS_TEST_DIRNAME/kaddr-guest-init" guest/init
    find "$ELFBOX_CORPUS/amd64/lib/modules" -name fuse.ko -exec cp {} guest \;
    ldd "$BUILD/bin/kaddr" | grep -oP '/\S+' | xargs cp --parents -t guest
    (cd guest && find . | cpio -o -H newc --quiet) >initrd

    timeout 400 qemu-system-x86_64 -accel tcg -smp 2 -m 512 -nic none -nographic -no-reboot -kernel "$vmlinuz" \
        -initrd initrd -append 'console=ttyS0 quiet panic=-1' </dev/null >console
    said() { tr -d '\r' <console | sed -n "s/^$1: //p"; }

    assert_same "$(said slide | tail -n 1)" "$(grep -oP 'Kernel Offset: \K\w+' console)"
    assert_same "$(said btf) $(said kcore)" "$(kaddr --tpbase -e "$vmlinux" | sed 's/.*/& &/')"
    assert_contains "$(said hidden)" kptr_restrict

    said snapshot | base64 -d | tar xz -C saved
    expect 0 kaddr --root saved --debug-dir "$debug" -o function,source "$(said address)"
    assert_contains "$output" fs/fuse/dev.c

    said stack >sleeper
    expect 0 kaddr --decode --root saved --debug-dir "$debug" sleeper
    assert_contains "$output" "fuse_get_req at fs/fuse/dev.c:"
    assert_equal "$(grep -v 'at .*:[0-9]*)$' <<<"$output")" ""

    sed -n '/sysrq: /,$p' console >log
    expect 0 kaddr --decode --debug-dir "$debug" log
    grep -q 'RIP: 0010:.* at .*:[0-9]' <<<"$output"
    assert_equal "$(grep '+0x.*/0x' <<<"$output" | grep -v ' (.*at .*:[0-9]')" ""
}
