#!/usr/bin/env bats
# kaddr --decode. Which lines hold frames is the subject of tests/unit/kernel_log.c.

load helpers
load kernel

setup_file() {
    common_setup
    boot_kernel x86_64
    boot_kernel aarch64
    RELEASE=6.2.0-next "$KERNEL/build" x86_64 next -O0
}

setup() {
    common_setup
    use_kernel x86_64
    install_kernel debug
    next=$BATS_FILE_TMPDIR/next
}

decode() {
    kaddr --decode --debug-dir debug "$@"
}

# The frames of the made-up panic, from where it faulted to the bare address that ends it.
true_chains() {
    local inlined
    inlined="check_key@$(line_of check-key) < write_trigger@$(line_of write-trigger)"

    printf '%s\n' "report@$(line_of report)" "panic@$(line_of panic)" "handle_crash@$(line_of handle-crash)" \
        "$inlined" "demo_xmit@$(line_of module-xmit)" "$inlined"
}

without_notes() {
    LC_ALL=C sed -E 's/ \([a-z_]+(\+0x| at ).*\)(\r?)$/\2/'
}

@test "every frame of a panic is decoded, from a file found by the log's release" {
    expect 0 decode --json root/panic.log
    assert_same "$(as_chain <<<"$output")" "$(true_chains)"
    assert_equal "$(jq -r .log_line <<<"$output" | xargs)" "2 5 6 7 8 11"
    assert_same "$(jq -r .address <<<"$output" | head -n 1)$stderr" "$(address_of report)"

    expect 0 decode -o log_line,symbol root/panic.log
    assert_equal "${lines[1]}" $'5\tpanic'

    expect 0 decode root/panic.log
    assert_contains "$output" " (check_key at drivers/$(line_of check-key), inlined in write_trigger at drivers/$(line_of write-trigger))"
    assert_same "$(without_notes <<<"$output")" "$(<root/panic.log)"

    expect 0 decode --full-paths --no-inlines root/panic.log
    assert_contains "$output" " (write_trigger at $KERNEL/drivers/$(line_of write-trigger))"
}

@test "on arm64 the pc is exact, and a frame at +0x0 is the function before" {
    use_kernel aarch64
    install_kernel debug
    grep -q ' innocent+0x0/' root/panic.log

    expect 0 decode --json root/panic.log
    assert_same "$(as_chain <<<"$output")" "$(true_chains | head -n 2 && true_chains)"
}

@test "a real arm64 trace is set right by kallsyms alone" {
    cat >kallsyms <<'LIST'
ffffd3a093c10000 T _stext
ffffd3a0943dac24 t sysrq_handle_crash
ffffd3a0943dac44 t sysrq_reset_seq_param_set
ffffd3a0943dace4 t sysrq_disconnect
LIST
    expect 1 kaddr --decode --kallsyms kallsyms <<<'[   43.700029]  sysrq_reset_seq_param_set+0x0/0xa0'
    assert_contains "$output" "/0xa0 (sysrq_handle_crash+0x20)"
    assert_contains "$stderr" "no vmlinux with debug information was found"
}

@test "prefixes, line endings and encodings change no answer" {
    while read -r edit; do
        sed "$edit" root/panic.log >saved
        expect 0 decode --json saved
        assert_same "$(as_chain <<<"$output")" "$(true_chains)"
        decode saved | without_notes | cmp - saved
    done <<'EDITS'
s/^[^]]*] //
s/^[^]]*] */Dec 25 13:44:37 host kernel: /
s/^/2026-12-25T13:44:37.1+00:00 host kernel: /
s/^/<4>/; s/] /][    T1] /; s/$/\r/
s/^/> > /; s/  */ /g
s/^[^]]*] /kern  :warn  : /
s/^[^]]*] /4,1234,5678,-;/
s/^[^]]*] /\x1b[32m&\x1b[0m/; s/$/\x1b[0m/
1s/^/\xef\xbb\xbf/
EDITS

    assert_same "$(tr '\n' '\r' <root/panic.log | decode --json | as_chain)" "$(true_chains)"

    iconv -t UTF-16 root/panic.log >saved
    assert_same "$(decode saved | tail -c +4)" "$(decode root/panic.log)"
}

@test "other lines pass byte for byte" {
    {
        printf 'calling  report+0x0/0x10 @ 1\r\n\0\xff\xfe binary\n\nRIP: 0033:0x47b7a0\n'
        printf 'RAX: ffffffff9f000020 RBX: ffffffff9f000030\n'
        head -c 3000000 /dev/zero | tr '\0' x
        printf '  panic+0x1/0x20\nno newline'
    } >log

    decode -e build/vmlinux log | cmp - log
    decode -e build/vmlinux < <(cat log) | cmp - log
}

@test "a pipe is answered before more is written" {
    coproc decode -e build/vmlinux
    local pid=$COPROC_PID input=${COPROC[1]} answer

    for _ in 1 2; do
        echo '[<0>] innocent+0x4/0x10' >&"$input"
        read -r -t 20 answer <&"${COPROC[0]}"
        assert_equal "$answer" "[<0>] innocent+0x4/0x10 (innocent at drivers/$(line_of innocent))"
    done

    exec {input}>&-
    wait "$pid"
}

@test "a file is scanned for its slide, however far on that is" {
    { head -n -1 root/panic.log && seq 100000 && tail -n 1 root/panic.log; } >long

    expect 0 decode --json <long
    assert_same "$(as_chain <<<"$output")$stderr" "$(true_chains)"
}

@test "without the slide, a bare address is unknown or comes with a message" {
    head -n -1 root/panic.log >oops

    expect 1 decode --json oops
    assert_same "$(as_chain <<<"$output")" "$(true_chains | head -n -1)"
    assert_contains "$stderr" "give --slide"

    expect 0 decode --json --slide "$SLIDE" oops
    assert_same "$(as_chain <<<"$output")" "$(true_chains)"
    expect 0 decode --json --root root oops
    assert_same "$(as_chain <<<"$output")" "$(true_chains)"

    expect 0 decode -e build/vmlinux <<<"[<$(vaddr_of build/vmlinux innocent 4 | cut -c3-)>]"
    assert_contains "$output" innocent+0x4
    assert_contains "$stderr" "are read with the slide 0"
}

@test "each boot of a log has its own slide and its own kernel" {
    "$KERNEL/boot.py" build 0x400000 second
    "$KERNEL/boot.py" "$next" 0x600000 third
    install -D "$next/vmlinux" debug/boot/vmlinux-6.2.0-next
    install -D -t debug/lib/modules/6.2.0-next "$next/demo-net.ko"
    { cat {root,second}/panic.log && sed "s/$RELEASE/6.2.0-next/" third/panic.log; } >log

    expect 0 decode --json --root root log
    assert_same "$(as_chain <<<"$output")$stderr" "$(true_chains && true_chains && true_chains)"
}

@test "the build IDs in a log find files anywhere, and refuse others" {
    install_debug_file build/vmlinux by-id
    install_debug_file build/demo-net.ko by-id
    sed "1s/\$/ $(build_id_of build/vmlinux)/; s/\[demo_net/& $(build_id_of build/demo-net.ko)/" root/panic.log >log

    expect 0 kaddr --decode --json --debug-dir by-id log
    assert_same "$(as_chain <<<"$output")" "$(true_chains)"

    expect 2 kaddr --decode -e "$next/vmlinux" log
    assert_same "$output" "$(<log)"
    assert_contains "$stderr" "has build ID $(build_id_of "$next/vmlinux")"
}

@test "a release leads to a vmlinuz, and its build ID to a server" {
    mkdir -p machine/boot
    llvm-objcopy-19 -S build/vmlinux - | zstd | "$KERNEL/pack.py" bzimage >machine/boot/vmlinuz-"$RELEASE"
    install -D build/vmlinux "server/buildid/$(build_id_of build/vmlinux)/debuginfo"
    grep -v demo_net root/panic.log >log

    DEBUGINFOD_URLS=file://$PWD/server expect 0 kaddr --decode --json --root machine log
    assert_same "$(as_chain <<<"$output")" "$(true_chains | grep -v demo_xmit)"
}

@test "sizes that do not fit mean the wrong kernel" {
    expect 1 kaddr --decode -e "$next/vmlinux" <<<"$(grep write_trigger root/panic.log)"
    assert_lacks "$output" crash.c
    assert_contains "$stderr" ": the wrong kernel"

    run --separate-stderr kaddr --decode -e "$next/vmlinux" root/panic.log
    assert_contains "$stderr" "is release 6.2.0-next, not $RELEASE"
}

@test "a missing file is told once, and the log is still copied" {
    expect 1 kaddr --decode root/panic.log
    assert_same "$output" "$(<root/panic.log)"
    assert_equal "$(grep -c "$RELEASE: no vmlinux" <<<"$stderr")" 1
    assert_equal "$(grep -c "no demo_net.ko" <<<"$stderr")" 1

    expect 2 kaddr --decode -e missing /dev/null
    expect 2 kaddr --decode missing
}

@test "namesakes of one size are all shown, and BPF frames are no fault" {
    expect 0 decode -e build/vmlinux <<<$' twin+0x1/0x10\n bpf_prog_6deef7357e7b4530_filter+0x4/0x40'
    assert_equal "$output" " twin+0x1/0x10 (twin at init/$(line_of main-twin)) or (twin at drivers/$(line_of crash-twin))
 bpf_prog_6deef7357e7b4530_filter+0x4/0x40"
}

@test "a module that is loaded anew while we wait is read anew" {
    coproc decode --root root --json
    local pid=$COPROC_PID input=${COPROC[1]} answer

    echo '[<ffffffffc0005011>]' >&"$input"
    read -r -t 20 answer <&"${COPROC[0]}"
    assert_equal "$(jq -r .symbol <<<"$answer")" other_xmit

    sed -i '/^other/d' root/proc/modules
    sed -i '/\[other/d; s/c0001\(.*demo_net\)/c0005\1/' root/proc/kallsyms
    sed -i s/c0001/c0005/ root/proc/modules root/sys/module/demo_net/sections/.*text
    sleep 1.1

    echo '[<ffffffffc0005011>]' >&"$input"
    read -r -t 20 answer <&"${COPROC[0]}"
    assert_equal "$(jq -r .symbol <<<"$answer")" demo_xmit

    exec {input}>&-
    wait "$pid"
}

@test "a variable in a KASAN report is not taken for a return address" {
    for debug_dir in nowhere debug; do
        run --separate-stderr kaddr --decode --json --root root --debug-dir $debug_dir <<<' main_namesake+0x0/0x8'
        assert_equal "$(jq -r .symbol <<<"$output")" main_namesake
    done
}

@test "vmlinux and modules are found under --search, by build ID or by name and release" {
    mkdir -p pile/a pile/b
    cp build/vmlinux pile/a/
    find build -name '*.ko' -exec cp {} pile/b/ \;
    printf '%s\n' "CPU: 0 PID: 1 Comm: sh Not tainted $RELEASE #1" ' helper+0x0/0x10' \
        ' helper+0x0/0x10 [demo_net]' >log

    expect 0 kaddr --search pile --decode log
    assert_contains "$output" "/$(line_of main-helper))"
    assert_contains "$output" "/$(line_of module-helper))"

    # The running system gives the IDs, so the names no longer matter.
    for file in pile/*/*; do mv "$file" "${file%/*}/$(cksum <"$file" | cut -d' ' -f1)"; done
    expect 0 kaddr --root root --search pile --decode log
    assert_contains "$output" "/$(line_of main-helper))"
    assert_contains "$output" "/$(line_of module-helper))"
}

# The frames of the panic that have a size, one a line, as "NAME 0xOFFSET".
callers() {
    sed -nE 's/^[^]]*\]  (\w+)\+(0x\w+)\/0x\w+$/\1 \2/p' root/panic.log
}

@test "lines that were wrapped at any width, or have lost their breaks, give the same frames" {
    sed '2s/RIP: 0010:/WARNING: CPU: 0 PID: 1 at init\/main.c:20 /' root/panic.log | head -n -2 >warning

    for log in root/panic.log warning; do
        expected=$(decode --json $log | as_chain)

        for width in 28 34 37 44 50; do
            { sed /Offset/d $log | fold -s -w $width && sed -n /Offset/p $log; } | sed 's/^/> /' >wrapped
            assert_same "$(decode --json wrapped | as_chain)" "$expected"
        done
        assert_same "$(xargs -d '\n' <$log | decode --json | as_chain)" "$expected"
        assert_same "$(xargs -d '\n' <$log | sed 's/\[ *2\.[0-9]*\] //g' | decode --json | as_chain)" "$expected"
    done

    for width in 22 27 30 32 34 42; do
        assert_same "$(sed -n '5,8p' root/panic.log | fold -w $width | decode --json -e build/vmlinux | as_chain)" \
            "$(true_chains | sed -n 2,5p)"
    done
    assert_contains "$(xargs -d '\n' <root/panic.log | decode)" "$(line_of panic)) [ "
}

@test "colour codes inside a frame, and a JSON string around it, change no answer" {
    grep --color=always -E '^|0x|ash|Off|tai' root/panic.log >coloured
    assert_same "$(decode --json coloured | as_chain)" "$(true_chains)"

    jq -Rc '{message: .}' root/panic.log >json
    assert_same "$(decode json | jq -r .message)" "$(decode root/panic.log)"
}

@test "the stacks of bpftrace, bcc and perf are decoded, by kaddr and by elf-sym" {
    while read -r name offset; do
        printf '    %s+%d\n' "$name" "$offset" >>bpftrace
        printf '    %s+%s [kernel]\n' "$name" "$offset" >>bcc
        printf '\t%s %s+%s ([kernel.kallsyms])\n' "$(address_of "$name" "$offset" | cut -c3-)" "$name" "$offset" >>perf
    done < <(echo report 0x0 && callers)

    for log in bpftrace bcc perf; do
        expect 0 decode --json $log
        assert_same "$(as_chain <<<"$output")" "$(true_chains | head -n 4)"
        expect 0 elf-sym --filter --json -e build/vmlinux $log
        assert_same "$(as_chain <<<"$output")" "$(true_chains | head -n 4)"
        assert_contains "$(elf-sym --filter --debug-dir debug $log)" "/$(line_of handle-crash)"

        expect 1 kaddr --decode -e "$next/vmlinux" $log
        assert_same "$output" "$(<$log)"
    done

    assert_same "$(sed '2i\    demo_xmit+0xb [demo_net]' bcc | decode --json | as_chain | sed -n 2p)" \
        "demo_xmit@$(line_of module-xmit)"

    # The named frames show the slide for one that perf could not name.
    assert_same "$(sed '3s/handle_crash+0x./[unknown]/' perf | kaddr --decode --json -e build/vmlinux | as_chain)" \
        "$(true_chains | head -n 4)"
    assert_same "$(kaddr -e build/vmlinux --json --return-addresses "$(sed -n '2s/ //gp' bpftrace)" | as_chain)" \
        "panic@$(line_of panic)"
}

@test "elf-sym --filter decodes an oops as kaddr does, among a program's frames too" {
    expect 0 elf-sym --filter --debug-dir debug root/panic.log
    assert_same "$output" "$(decode root/panic.log)"
    assert_equal "$(elf-sym --filter --json --debug-dir debug root/panic.log | jq -r .form | uniq)" kernel

    gcc -g -x c - -o app <<<$'#include <execinfo.h>\nint main(void) { void *b[1]; backtrace_symbols_fd(b, backtrace(b, 1), 1); }'
    { ./app && cat root/panic.log && ./app; } >mixed
    expect 0 elf-sym --filter --debug-dir debug -e app -o form,function mixed
    assert_equal "$(cut -f 1 <<<"$output" | uniq | xargs) ${lines[0]}" $'glibc kernel glibc glibc\tmain'
}

@test "another release, or one size that differs, refuses the frames that fit as well" {
    sed "s/$RELEASE/7.0.0-other/" root/panic.log >other-release
    sed '1s/ Not tainted/\n&/' other-release >wrapped
    sed 's,\(handle_crash+0x./\)0x10,\10x30,' root/panic.log >other-build

    for log in other-release wrapped other-build; do
        expect 1 decode -e build/vmlinux $log
        assert_lacks "$output" "$(line_of panic)"
        assert_equal "$(grep -c -e --any-release <<<"$stderr")" 1
        assert_contains "$(decode --any-release -e build/vmlinux $log)" "$(line_of panic)"
    done
    assert_contains "$(decode --any-release other-release)" "$(line_of panic)"
}

@test "a paste with no release uses the one kernel under --debug-dir, if it fits" {
    tail -n +2 root/panic.log >pasted

    expect 0 decode --json pasted
    assert_same "$(as_chain <<<"$output")" "$(true_chains)"

    install -D "$next/vmlinux" one/boot/vmlinux-6.2.0-next
    expect 1 kaddr --decode --debug-dir one pasted
    assert_contains "$stderr" "vmlinux-6.2.0-next: not used"
    assert_lacks "$output" crash.c

    expect 1 decode --debug-dir one pasted
    assert_lacks "$output" crash.c
}

@test "a name that ThinLTO has lengthened is found, and struct_ops code is no fault" {
    objcopy --redefine-sym handle_crash=handle_crash.llvm.123456789 build/vmlinux vmlinux
    grep handle_crash root/panic.log >log
    sed 's/handle_crash/&.llvm.123456789/' log >long
    echo ' bpf__tcp_congestion_ops_ssthresh+0x47/0xa3' >>log

    for log in log long; do
        expect 0 kaddr --decode -e vmlinux $log
        assert_contains "$output" "$(line_of handle-crash)"
    done
}

@test "--disassemble lists the code, and marks the instruction that faulted" {
    echo '[ 1.0] Code: 00 55 48 89 e5 <0f> 0b 5d c3' >x86
    echo '[ 1.0] Code: a9bf7bfd 910003fd (b9400020) d65f03c0' >arm64

    assert_same "$(kaddr --decode x86)" "$(<x86)"
    expect 0 kaddr --decode --disassemble x86
    assert_equal "$(grep -F '<-- trapping' <<<"$output" | xargs)" "5:* 0f 0b ud2 <-- trapping instruction"
    assert_contains "${lines[-1]}" ret
    assert_same "$(sed 's/ 5d/\n&/' x86 | kaddr --decode --disassemble | tail -n 1)" "${lines[-1]}"

    assert_contains "$(kaddr --decode --disassemble <<<'Code: 48 c7 c0 ff ff ff ff <0f> 0b')" "movq \$-1, %rax"

    expect 0 kaddr --decode --disassemble arm64
    assert_contains "$(grep -F '<-- trapping' <<<"$output")" "ldr w0, [x1]"
}
