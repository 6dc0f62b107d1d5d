#!/usr/bin/env bats
# kaddr --tpbase and --offsetof.

load helpers
load kernel

setup_file() {
    common_setup
    boot_kernel x86_64
    boot_kernel aarch64
    gcc "$KERNEL/offsets.c" -o offsets
    ./offsets >truth
}

setup() {
    common_setup
    use_kernel x86_64
    truth=$BATS_FILE_TMPDIR/truth

    # The made-up arm64 has its tp_value at the same place.
    tpbase=$(awk '/fsbase/ { print $2 }' "$truth")
}

assert_tpbase() { # METHOD ARGUMENT...
    expect 0 kaddr --tpbase --json "${@:2}"
    assert_equal "$output" "{\"tpbase\":\"$tpbase\",\"method\":\"$1\"}"
}

# Assembles each case, "RESULT: INSTRUCTION; ...", as the function that is read.
assert_code() { # ARCH FUNCTION
    local result code

    while IFS=: read -r result code; do
        echo "$2: $code; next: nop" | llvm-mc-19 --triple="$1" -mattr=+all --filetype=obj -o code.o 2>/dev/null
        ld.lld-19 -e 0 code.o -o code
        run --separate-stderr kaddr --tpbase --method code --no-cache -e code

        if [[ $result == 0x* ]]; then
            [[ $output == "$result" ]] || fail "$code: $output$stderr, not $result"
        else
            [[ $status == 2 && -z $output && $stderr == *"$result"* ]] || fail "$code: $output$stderr"
        fi
    done
}

@test "the three methods agree with the compiler, on both architectures" {
    for arch in x86_64 aarch64; do
        use_kernel $arch
        for method in btf dwarf code; do
            assert_tpbase $method --method $method -e build/vmlinux
        done
    done
}

@test "each method is the fallback of the one before" {
    assert_tpbase btf --root root

    head -c 100 build/btf >root/sys/kernel/btf/vmlinux
    llvm-objcopy-19 -R .BTF build/vmlinux
    assert_tpbase dwarf --root root -e build/vmlinux

    llvm-objcopy-19 -g build/vmlinux
    assert_tpbase code --root root -e build/vmlinux --no-cache

    expect 2 kaddr --root root --tpbase --no-cache
    assert_contains "$stderr" "its BTF is damaged"
    assert_contains "$stderr" "give -e"
}

@test "code and BTF come from a bzImage, however it is packed" {
    llvm-objcopy-19 -S build/vmlinux stripped

    for packer in gzip 'xz --check=crc32' zstd 'lz4 -l'; do
        { $packer <stripped && printf size; } | "$KERNEL/pack.py" bzimage >vmlinuz
        assert_tpbase code --method code -e vmlinuz --kallsyms root/proc/kallsyms
        assert_tpbase btf -e vmlinuz
    done

    install -D vmlinuz root/boot/vmlinuz-"$RELEASE"
    assert_tpbase code --method code --root root

    expect 2 kaddr --tpbase --method code -e vmlinuz
    assert_contains "$stderr" "give --kallsyms"

    sed 's/^.*\( T _sinittext\)/ffffffff9f100000\1/' root/proc/kallsyms >another
    expect 2 kaddr --tpbase --method code -e vmlinuz --kallsyms another
    assert_contains "$stderr" "not the kernel that kallsyms lists"

    head -c -100 vmlinuz >short
    expect 2 kaddr --tpbase -e short
    assert_contains "$stderr" truncated
}

@test "code and BTF come from an arm64 Image, with or without _text in kallsyms" {
    use_kernel aarch64
    llvm-objcopy-19 -O binary build/vmlinux - | "$KERNEL/pack.py" image >Image
    gzip -k Image
    "$KERNEL/pack.py" zboot <Image.gz >vmlinuz.efi

    for image in Image Image.gz vmlinuz.efi; do
        assert_tpbase code --method code -e $image --kallsyms build/System.map
        assert_tpbase code --method code -e $image --kallsyms <(grep -v ' _text$' root/proc/kallsyms)
        assert_tpbase btf -e $image
    done

    printf '\1\2\3\4' | dd of=root/sys/kernel/notes bs=1 seek=16 conv=notrunc status=none
    expect 2 kaddr --tpbase -e Image --root root
    assert_contains "$stderr" "has build ID $(build_id_of build/vmlinux)"
}

@test "code comes from /proc/kcore" {
    for arch in x86_64:62 aarch64:183; do
        use_kernel "${arch%:*}"
        llvm-objcopy-19 -O binary -j .text build/vmlinux - |
            "$KERNEL/pack.py" kcore "${arch#*:}" "$(address_of _stext)" >root/proc/kcore
        assert_tpbase code --method code --root root
    done

    hide_addresses
    expect 2 kaddr --tpbase --method code --root root
    assert_contains "$stderr" kptr_restrict
}

@test "arm64 code is followed through moves, adds and pairs, and no further than is safe" {
    assert_code aarch64 tls_set <<'CASES'
0xc30: bti c; nop; paciasp; mrs x1, sp_el0; mov x21, x0; ldr x0, [x1, 0x550]; ldr x1, [x21, 0xc30]
0x1230: mov x19, x0; mov x20, x19; add x1, x20, 1, lsl 12; cmp x1, 0; cbz x1, next; ldr x2, [x1, 0x230]
0xc10: add x8, x0, 0xc00; ldp x9, x10, [x8, 16]
0xbf8: add x8, x0, 0xc00; str x8, [sp]; b.ne next; ldur x9, [x8, -8]
0xc30: mov x9, x30; bl next; ldr x1, [x0, 0xc30]
0xc30: mov x19, x0; bl next; ldr x1, [x0, 0x100]; ldr x1, [x19, 0xc30]
0xc30: ldr w1, [x0, 0x100]; ldr x1, [x0, 0xc30]
no access: mov w0, 1; ldr x1, [x0, 0xc30]
no access: mov x2, x0; ldp x1, x2, [sp]; ldr x1, [x2, 0xc30]
no access: str x1, [x0], 8; ldr x1, [x0, 0xc30]
no access: b next; ldr x1, [x0, 0xc30]
no access: ret; ldr x1, [x0, 0xc30]
cannot be decoded: .inst 0xffffffff; ldr x1, [x0, 0xc30]
implausible: ldr x1, [x0, 8]
implausible: add x0, x0, 16, lsl 12; ldr x1, [x0]
CASES
}

@test "x86-64 code is followed to the store of the second argument" {
    assert_code x86_64 x86_fsbase_write_task <<'CASES'
0x14e8: endbr64; call next; mov %gs:0x1fb80, %rax; cmp %rax, %rdi; je next; mov %rsi, 0x14e8(%rdi)
0x1408: mov %rdi, %rbx; mov %rsi, %r12; call next; mov %rsi, 0x80(%rbx); mov %r12, 0x1408(%rbx)
0x1028: lea 0x1000(%rdi), %r9; mov %rax, 8(%r9); jne next; ud2; mov %rsi, 0x28(%r9)
no access: xor %edi, %edi; mov %rsi, 0x14e8(%rdi)
no access: mov %esi, 0x14e8(%rdi)
no access: jmp next; mov %rsi, 0x14e8(%rdi)
implausible: mov %rsi, -0x100(%rdi)
CASES
}

@test "before Linux 4.20, x86-64 code is followed to the first breakpoint, which lies after the bases" {
    assert_code x86_64 aout_dump_debugregs <<'CASES'
0x1328: call next; push %rbx; mov %gs:0x15c00, %r14; xor %ebx, %ebx; mov 0x1338(%r14,%rbx,8), %rax
0xb28: mov %gs:0x28, %rax; mov %rax, -0x30(%rbp); mov %gs:0x100(%rip), %r8; mov $0, %ecx; lea 0xb38(%r8), %r9; mov (%r9,%rcx,2), %rax
0xb28: mov 0x100(%rip), %rax; lea 0x350(%rdi), %rbx; sub %rdi, %rax; jmp 1f; mov 8(%rax), %rax; 1: mov 0x7e8(%rax,%rbx), %rdx
0x1328: mov %gs:0x15c00, %r14; xor %ebx, %ebx; movslq %ebx, %rax; add $0x266, %rax; mov 8(%r14,%rax,8), %rax
no access: mov %gs:0x15c00, %r14; mov 0x1338(%r14,%rbx,8), %rax; mov 0x1358(%r14), %rax
no access: mov %gs:0x15c00, %r14; movq $0, 0x370(%rdi); mov 0x1358(%r14), %rax
no access: mov %gs:0x15c00, %rax; call next; mov 0x1338(%rax), %rax
no access: mov %gs:0x15c00, %r14; mov %r8, %rbp; mov 0x1338(%rbp), %rax; mov 0x1358(%r14), %rax
no access: 1: jmp 1b
CASES
}

@test "before Linux 4.20 and 4.7, the code and the types agree with the compiler" {
    gcc "$KERNEL/debugregs.c" -DSHOW_OFFSET -o show
    tpbase=$(./show)

    for compiler in 'gcc -O'{1,2,3,s} 'gcc -O2 -fstack-protector-all -fno-omit-frame-pointer -pg -mfentry' \
        'clang-19 -O'{1,2,s}; do
        $compiler -g -fno-pie -mcmodel=kernel -fno-strict-aliasing -c "$KERNEL/debugregs.c"
        ld.lld-19 -e 0 --unresolved-symbols=ignore-all debugregs.o -o old
        assert_tpbase code --method code -e old
    done
    assert_tpbase dwarf -e old
}

@test "--offsetof agrees with the compiler, from BTF and each version of DWARF" {
    for method in btf dwarf; do
        expect 0 kaddr --offsetof --method $method -e build/vmlinux -o member,offset < <(cut -f1 "$truth")
        assert_same "$output" "$(<"$truth")"
    done

    for flags in '-gdwarf-2 -gstrict-dwarf' '-gdwarf-4 -fdebug-types-section' '-gdwarf-5 -gz'; do
        # shellcheck disable=SC2086 # several words
        gcc $flags -DRELEASE='"1.0"' -nostdlib -static -Wl,-e,panic "$KERNEL/init/main.c" -o image
        expect 0 kaddr --offsetof -e image -o member,offset < <(cut -f1 "$truth")
        assert_same "$output" "$(<"$truth")"

        expect 1 kaddr --offsetof -e image task_struct.in_iowait
        assert_contains "$stderr" "at bit 1 of byte 0x8"
    done
}

@test "--offsetof says why there is no offset" {
    for method in btf dwarf; do
        expect 1 kaddr --offsetof --method $method -e build/vmlinux task_struct.{parent.pid,in_iowait} \
            task_struct.{thread.none,'comm[16]','pid[0]',} nothing.pid 'struct task_struct.flags' atomic_t.counter
        assert_equal "$(xargs <<<"$output")" '?? ?? ?? ?? ?? ?? ?? 0x0 0x0'

        for cause in 'is a pointer' 'at bit 1 of byte 0x8' 'task_struct.thread has no member none' \
            'only 16 elements' 'not an array' 'not of the form' 'is named nothing'; do
            assert_contains "$stderr" "$cause"
        done
    done

    expect 1 kaddr --offsetof --method dwarf -e build/vmlinux namesake.first namesake.second
    assert_equal "$output" $'0x0\n??'
    assert_contains "$stderr" "several types are named namesake"
}
