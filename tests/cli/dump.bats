#!/usr/bin/env bats
# elf-stack, kaddr and elf-buildid on the crash dumps of the made-up kernel in testbins/dump.

load helpers

DUMP=$TESTBINS/dump

setup_file() {
    common_setup
    need clang-19 ld.lld-19 llvm-objcopy-19 llvm-nm-19 python3 jq
    make_fixture dump-x86 "$DUMP/build" x86_64 . 414
    make_fixture dump-arm "$DUMP/build" aarch64 .
}

setup() {
    common_setup
    x86=$FIXTURES/dump-x86
    arm=$FIXTURES/dump-arm
}

write() { # FOLDER [OPTION...]
    "$DUMP/write.py" "$@" >vmcore
}

# "PID STATE CPU: function < caller", with a ! after a stack that is not complete.
as_lines() {
    jq -r '"\(.thread) \(.state) \(.cpu): \([.stack[].symbol] | join(" < "))\(if .complete then "" else " !" end)"'
}

# The tasks and their callers, as testbins/dump/state.c lists them.
every_task() { # x86|arm
    local entry=entry_SYSCALL_64 interrupt='common_interrupt < asm_common_interrupt'
    [[ $1 == x86 ]] || entry=el0t_64_sync interrupt='call_on_irq_stack < el1h_64_irq'

    printf '%s\n' "1 R 0: __crash_kexec < panic < handle_irq < $interrupt < copy_page < vfs_write < $entry" \
        '0 R '{0,1}': __schedule < do_idle < ret_from_fork' \
        {20,30,31}" S 0: __schedule < schedule < do_nanosleep < $entry" \
        "40 D 1: __schedule < schedule < demo_wait < vfs_read < $entry" \
        "50 I 0: __schedule < bpf_prog_0123456789abcdef_hook < vfs_read < $entry" \
        '60 R 0: ret_from_fork' '70 Z 0: ' '80 R 1: '
}

assert_every_task() { # x86|arm [ARGUMENT...]
    expect 0 elf-stack --json "${@:2}" vmcore
    assert_equal "$(as_lines <<<"$output")$stderr" "$(every_task "$1")"
}

@test "every task's stack comes from the dump alone, in each form" {
    for form in elf stored zlib lzo snappy zstd 'elf --flatten' 'zlib --flatten'; do
        # shellcheck disable=SC2086 # a form and its options
        write "$x86" --form $form
        assert_every_task x86
    done

    assert_equal "$(jq -c 'select(.cause) | [.thread, .name, .cause, .cause_text, .stack[.culprit // 2].symbol]' <<<"$output")" \
        '[1,"init","panic","Kernel panic - not syncing: sysrq triggered crash","handle_irq"]'
    assert_equal "$(jq -r 'select(.thread == 50) | .stack[] | "\(.path) \(.method)"' <<<"$output" | xargs)" \
        '[kernel] registers [bpf] orc [kernel] frame_pointer [kernel] orc'

    zstd -q vmcore -o packed && mv packed vmcore
    assert_every_task x86
    write "$arm" --form zlib
    assert_every_task arm
}

@test "each format of ORC is walked, and so are frame pointers and newer structs" {
    for kind in '603 old' '604 new' '604 old header' '701 new header' '0 old'; do
        # shellcheck disable=SC2086 # several arguments
        "$DUMP/build" x86_64 build $kind
        write build
        assert_every_task x86
    done

    "$DUMP/build" aarch64 build 0 new
    write build
    assert_every_task arm
}

@test "an unknown format of ORC is refused, and the tasks are still listed" {
    "$DUMP/build" x86_64 build 604 old header
    write build --set __start_orc_header=1
    expect 1 elf-stack --json vmcore
    assert_contains "$stderr" 'ORC is in a format that this version does not know'
    assert_contains "$(as_lines <<<"$output")" '20 S 0: __schedule !'
}

@test "each layout of the page tables and of kallsyms is read" {
    write "$x86" --address-bits 57 --kallsyms negated
    assert_every_task x86
    write "$x86" --kallsyms self-relative --form zlib --memory $((1 << 38))
    assert_every_task x86

    for layout in '12 52' '14 48' '16 52'; do
        write "$arm" --page-bits "${layout% *}" --address-bits "${layout#* }" --form zlib
        expect 0 elf-stack --json --crashed vmcore
        assert_equal "$(as_lines <<<"$output")" "$(every_task arm | head -n 1)"
    done
}

@test "without a VMCOREINFO note, the kernel's own copy is found" {
    for form in elf zlib; do
        write "$x86" --no-note --form $form
        assert_every_task x86
    done
}

@test "vmlinux and the module add lines, and stand in for what the dump lacks" {
    write "$x86"
    assert_every_task x86 --search "$x86"
    assert_equal "$(jq -r 'select(.thread == 40) | .stack[2].frames[0] | "\(.source | sub(".*/"; "")):\(.line)"' <<<"$output")" \
        "code.S:$(grep -n 'function demo_wait' "$DUMP/code.S" | cut -d: -f1)"

    expect 0 elf-stack --search "$x86" --thread 40 vmcore
    assert_equal "$(awk '/code\.S:[0-9]+ \[/ { print $3, $NF }' <<<"$output")" 'demo_wait [demo]'

    write "$arm" --kallsyms none
    expect 1 elf-stack --no-cache vmcore
    assert_contains "$output" 'crashed on CPU 0, in task 1 (init)'
    assert_contains "$output" 'Cause: Kernel panic - not syncing: sysrq triggered crash'
    assert_contains "$stderr" 'does not lead to kallsyms'
    assert_contains "$stderr" 'no vmlinux'
    assert_every_task arm "$arm/vmlinux"

    # With no BTF anywhere, the types come from DWARF.
    write "$x86" --hide __start_BTF
    llvm-objcopy-19 --rename-section .BTF=.other "$x86/vmlinux" vmlinux
    assert_every_task x86 -e vmlinux

    expect 2 elf-stack "$arm/vmlinux" vmcore
    assert_contains "$stderr" 'has build ID'
}

@test "with no build ID and no kallsyms in the dump, another build of its release is refused" {
    write "$x86" --kallsyms none --no-build-id
    assert_every_task x86 --search "$x86"
    assert_contains "$(elf-buildid --core vmcore --search "$x86")" "$(build_id_of "$x86/vmlinux")"

    mkdir other
    llvm-objcopy-19 -N init_uts_ns --add-symbol init_uts_ns=.data:8 "$x86/vmlinux" other/vmlinux

    for command in 'elf-stack vmcore' 'kaddr --dump vmcore panic'; do
        for source in '-e other/vmlinux' '--search other'; do
            # shellcheck disable=SC2086 # commands and options
            expect 2 $command $source --no-cache
            assert_contains "$stderr" 'is not the kernel that was dumped'
        done
    done
}

@test "without the kernel's variables, the running tasks are shown, and the cause is told" {
    write "$arm" --kallsyms code
    expect 1 elf-stack --no-cache --json vmcore
    assert_contains "$stderr" CONFIG_KALLSYMS_ALL
    assert_contains "$(as_lines <<<"$output")" '1 null 0: __crash_kexec < panic < handle_irq < call_on_irq_stack < el1h_64_irq < copy_page'
    assert_equal "$(jq -r 'select(.cause) | .name' <<<"$output")" init
    assert_every_task arm --search "$arm"

    # The cache now has its symbols.
    assert_every_task arm
}

@test "a processor that has just taken an exception has a gap, or no caller if that was from user mode" {
    pc=saved_registers+256

    write "$arm" --set $pc=vectors+0x280
    expect 0 elf-stack --json --crashed vmcore
    assert_equal "$(jq -c '[.complete, (.stack[0:3][] | .symbol, .gap)]' <<<"$output")" '[false,"vectors",false,"__crash_kexec",true,"panic",false]'

    write "$arm" --set $pc=vectors+0x480
    expect 0 elf-stack --json --crashed vmcore
    assert_equal "$(as_lines <<<"$output")" '1 R 0: vectors'
}

@test "a page that was left out is not taken for zeros, and costs one task" {
    for form in elf zlib; do
        write "$x86" --form $form --leave-out stat_stack
        expect 1 elf-stack --json vmcore
        assert_equal "$(as_lines <<<"$output")" "$(every_task x86 | sed 's/^\(40 D 1:\).*/\1  !/')"
        assert_contains "$stderr" 'is not in the dump'
    done
}

@test "a dump that was cut short anywhere says so, and gives no wrong frame" {
    for form in elf zlib 'zlib --flatten'; do
        # shellcheck disable=SC2086 # a form and its options
        write "$x86" --form $form
        size=$(stat -c %s vmcore)

        for length in 100 5000 $((size * 2 / 3)) $((size * 9 / 10)) $((size - 500)); do
            head -c "$length" vmcore >short
            run --separate-stderr elf-stack --json short
            ((status == 1 || status == 2)) || fail "$form at $length: status $status"
            [[ $stderr == *'cut short'* || $length == 100 ]] || fail "$form at $length: $stderr"

            as_lines <<<"$output" | sed 's/^[^:]*: //; s/ !$//; /^$/d' | while read -r frames; do
                assert_contains "$(every_task x86)" "$frames"
            done
        done
    done
}

@test "a list that loops or a wild pointer costs at most its own task" {
    write "$x86"
    next=$(kaddr --dump vmcore --offsetof task_struct.tasks.next)
    signal=$(kaddr --dump vmcore --offsetof task_struct.signal)

    for change in "server+$next=sleeper+$next" "server+$next=0xdead000000000100" "sleeper+$next=init_task+$next" \
        "stat+$signal=0x10"; do
        write "$x86" --set "$change"
        expect 1 elf-stack --json vmcore
        assert_equal "$(as_lines <<<"$output")" "$(every_task x86)"
        assert_contains "$stderr" 'a list of tasks is damaged'
    done

    # The second frame's return address, and then its frame pointer.
    write "$x86" --set sleep_stack+112=0x4141414141414141
    expect 1 elf-stack --json vmcore
    assert_equal "$(as_lines <<<"$output")" "$(every_task x86 | sed 's/^\(20 .* < schedule\) .*/\1 !/')"

    write "$arm" --set sleep_stack+104=sleep_stack+72
    expect 1 elf-stack --json --thread 20 vmcore
    assert_contains "$stderr" 'loop'

    write "$arm" --set sleep_stack+104=0 --set sleep_stack+112=0
    expect 1 elf-stack --json --thread 20 vmcore
    assert_equal "$(as_lines <<<"$output")" '20 S 0: __schedule < schedule !'
}

@test "--group, --thread, --crashed and --max-frames, and the text" {
    write "$x86"
    expect 0 elf-stack --group vmcore
    assert_equal "${lines[0]}" 'Linux 6.1.0-test crashed on CPU 0, in task 1 (init)'
    assert_contains "$output" '3 threads: 20 (sleep), 30 (server), 31 (worker), state S'
    assert_contains "$output" 'Thread 80 (spin), state R, running on CPU 1, in user mode'
    assert_contains "$output" '(\x1b[2Jtraced)'

    expect 0 elf-stack --json --thread 31 --thread swapper/1 --max-frames 2 vmcore
    assert_equal "$(as_lines <<<"$output")" $'0 R 1: __schedule < do_idle !\n31 S 0: __schedule < schedule !'
    assert_lacks "$output" cause
    assert_equal "$(elf-stack --crashed -o thread vmcore | sort -u)" 1
}

@test "an oops is the cause, unless the kernel survived it; a running kernel has none" {
    oops=('BUG: kernel NULL pointer dereference, address: 0000000000000008' 'Oops: 0002 [#1] SMP')
    cause() {
        printf '%s\n' "${oops[@]}" "$@" >log
        write "$x86" --log log
        elf-stack --json --crashed vmcore | jq -r .cause_text
    }

    assert_equal "$(cause)" "${oops[0]}"
    assert_equal "$(cause '---[ end trace 0 ]---' 'Kernel panic - not syncing: Fatal exception')" \
        "${oops[0]}; Kernel panic - not syncing: Fatal exception"
    assert_equal "$(cause '---[ end trace 0 ]---' 'Kernel panic - not syncing: Out of memory')" \
        'Kernel panic - not syncing: Out of memory'

    echo 'all is well' >log
    write "$x86" --log log --set panic_cpu=0xffffffff
    expect 0 elf-stack vmcore
    assert_equal "${lines[0]}" 'Linux 6.1.0-test was dumped while it ran'
    assert_lacks "$output" Cause
}

@test "kaddr --log gives each kind of buffer in order, decoded" {
    printf '%s\n' first 'the second line, which is longer' $'tab\tand \e[2J' '' "$(seq -s ' ' 30)" last >log
    right=$(awk '{ printf "[%12.6f] %s\n", (NR - 1) * 1.5, $0 }' log | sed 's/\x1b/\\x1b/')

    for kind in '' --old-log; do
        write "$x86" --log log $kind
        expect 0 kaddr --dump vmcore --log
        assert_equal "$output" "$right"
    done

    write "$x86"
    expect 0 kaddr --dump vmcore --log --search "$x86"
    assert_contains "$output" "panic+0x4/0x10 (panic at ./kernel/code.S:$(grep -n 'function panic' "$DUMP/code.S" | cut -d: -f1))"
    assert_contains "$output" "[demo] (demo_wait at "
}

@test "kaddr --dump stands for the running kernel in every mode" {
    write "$x86"
    panic=$(vaddr_of "$x86/booted" panic)

    assert_equal "$(kaddr --dump vmcore --kaslr)" 0x1e000000
    assert_equal "$(kaddr vmcore -o address panic)" "$panic"
    assert_equal "$(kaddr --dump vmcore -o vaddr "$panic")" "$(vaddr_of "$x86/vmlinux" panic)"
    assert_equal "$(kaddr --dump vmcore -o place,module "$(vaddr_of "$x86/booted" demo_wait 3)" | xargs)" 'demo_wait+0x3 demo'
    assert_equal "$(kaddr --dump vmcore --sites -o address 'pani?')" "$panic"
    assert_equal "$(kaddr --dump vmcore --offsetof rq.idle)" 0x10
    assert_contains "$(echo "[<${panic#0x}>]" | sed 's/0>/4>/' | kaddr --dump vmcore --decode)" '(panic+0x4)'

    expect 0 kaddr --dump vmcore --snapshot saved
    assert_same "$(kaddr --root saved --search "$x86" --json demo_wait+0x4 "$panic")" \
        "$(kaddr --dump vmcore --search "$x86" --json demo_wait+0x4 "$panic")"

    expect 2 kaddr --log
    expect 2 kaddr --dump vmcore --slide 0 panic
    expect 2 kaddr --dump "$x86/vmlinux" panic
    assert_contains "$stderr" 'not a kernel crash dump'
}

@test "elf-buildid --core lists the kernel and its modules, and other commands say what the file is" {
    write "$x86" --form zlib
    expect 0 elf-buildid --core vmcore
    assert_equal "$output" "$(build_id_of "$x86/vmlinux")"$'\t[kernel]\n'"$(build_id_of "$x86/demo.ko")"$'\t[demo]'

    expect 2 elf-sym --core vmcore 0x10
    assert_contains "$stderr" "is a kernel's crash dump"
    expect 2 elf-stack - < <(cat vmcore)
    assert_contains "$stderr" "is a kernel's crash dump"
}

@test "a reader who lacks vmlinux, or forgot --log, is told what to do" {
    need script
    write "$x86"

    expect 0 elf-stack --args vmcore
    assert_contains "$stderr" 'no source lines or variables for Linux 6.1.0-test: no vmlinux'
    expect 1 elf-stack --print jiffies vmcore
    assert_contains "$stderr" 'no vmlinux'
    expect 0 elf-stack --search "$x86" vmcore
    assert_equal "$stderr" ''

    for command in 'kaddr vmcore' 'kaddr --decode vmcore'; do
        expect 2 script -qec "$command" /dev/null </dev/null
        assert_contains "$output" 'run kaddr --log vmcore'
    done
}

@test "the examples of the manual and of the recipe are what the commands print" {
    write "$x86" --form zlib
    install -D "$x86/vmlinux" dbg/usr/lib/debug/boot/vmlinux-6.1.0-test
    install -D -t dbg/usr/lib/debug/lib/modules/6.1.0-test "$x86/demo.ko"

    check_examples man/elfbox-dumps.7.scd
    check_examples docs/recipes/kernel-dump.md
    check_examples man/kaddr.1.scd --only vmcore
}
