#!/usr/bin/env bats
# Whole commands on damaged files, with libelf and libdw in the path. MUTANTS sets how many of each.

load helpers
load crash
load kernel
load process

setup() {
    common_setup
    need python3 clang-19 dwz
}

teardown() {
    stop_resident
}

mutate() { # FILE...; standard input has the commands
    python3 "$BATS_TEST_DIRNAME/mutate.py" "${MUTANTS:-10}" "$@"
}

assert_survives() { # FILE...
    expect 0 mutate "$@"
    assert_equal "$output" "$((${MUTANTS:-10} * $#)) mutants, 0 failed"
}

assert_survives_mutants_of() { # BINARY...
    assert_survives "$@" <<'COMMANDS'
elf-buildid --json {}
elf-base -e {} -m '10000-20000 r-xp 1000' --json -
elf-plt --header {}
elf-sym -e {} --json
elf-sym -e {} --list
elf-sym -e {} --sites --json '*' chain.h:1 'usdt:*:*'
elf-verify --header --require ibt {}
COMMANDS
}

@test "a mistyped command, one that answers nothing, and a crash each fail" {
    build_chain app gcc -g
    cp app sound

    for command in 'elf-sym -e {} --nonsense' 'elf-sym -e missing 0' true \
        "sh -c 'cmp {} sound && echo same || kill -KILL \$\$'" \
        "sh -c 'cmp {} sound && echo same || elf-sym --nonsense'"; do
        MUTANTS=3 expect 1 mutate app <<<"$command"
        assert_contains "$output" ": status "
    done
}

@test "programs" {
    build_chain plain gcc -g -fcf-protection -Wl,-z,ibt
    build_chain old clang-19 -gdwarf-2
    build_chain compressed gcc -g -gz -flto

    assert_survives_mutants_of plain old compressed
}

@test "programs whose debug information is in other files" {
    build_chain split clang-19 -g -gsplit-dwarf
    build_chain one gcc -g
    build_chain two gcc -g -Douter=second
    dwz -m common.dwz -M common.dwz one two

    assert_survives_mutants_of split one
}

@test "object files of other architectures" {
    for target in riscv64 powerpc64 i686; do
        clang-19 --target=$target-linux-gnu -O2 -g -c "$TESTBINS/chain/chain.c" -o $target.o
    done

    assert_survives_mutants_of ./*.o
}

@test "a recording by perf" {
    build_crash app gcc
    record_profile perf.data -F 400 --call-graph dwarf,512 -- ./app spin

    assert_survives perf.data <<'COMMANDS'
elf-prof --json {}
elf-prof --svg - --pprof /dev/null {}
COMMANDS
}

@test "a core, and saved maps" {
    build_resident app
    start_resident ./app
    tell show target
    cat "/proc/$pid/maps" >maps

    assert_survives maps <<COMMANDS
elf-sym --maps {} $address
elf-base --maps {}
COMMANDS

    write_core
    assert_survives core <<COMMANDS
elf-buildid --core {}
elf-base --core {}
elf-sym --core {} $address
elf-sym --core {} --threads --symbols-only
elf-stack --core {} --symbols-only
COMMANDS
}

@test "logs of glibc and of the sanitizers" {
    build_crash app gcc -rdynamic
    build_crash asan clang-19 -fsanitize=address
    ./app >glibc.log
    run ! with_asan_options symbolize=0 ./asan overflow
    grep '#[0-9]' <<<"$output" >plain.log
    run ! with_asan_options enable_symbolizer_markup=1 ./asan overflow
    grep '{{{' <<<"$output" >markup.log

    assert_survives ./*.log <<<'elf-sym --filter {}'
}

@test "a kernel, its module, its panic and its /proc" {
    boot_kernel x86_64
    use_kernel x86_64

    assert_survives build/{vmlinux,demo-net.ko} root/{panic.log,proc/{kallsyms,modules}} <<COMMANDS
kaddr --root root --debug-dir build $(address_of innocent 4) $(address_of demo_xmit) helper
kaddr --decode --root root --debug-dir build root/panic.log
COMMANDS

    assert_survives build/vmlinux <<'COMMANDS'
kaddr -e {} --tpbase --method code
kaddr -e {} --offsetof --method dwarf task_struct.pid
COMMANDS

    assert_survives root/sys/kernel/{notes,btf/vmlinux} <<'COMMANDS'
kaddr --root root --tpbase
elf-buildid --kernel --root root
COMMANDS

    llvm-objcopy-19 -S build/vmlinux - | lz4 -l | "$KERNEL/pack.py" bzimage >vmlinuz
    assert_survives vmlinuz <<'COMMANDS'
kaddr -e {} --tpbase --kallsyms root/proc/kallsyms
elf-buildid {}
COMMANDS
}
