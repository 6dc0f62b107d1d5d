#!/usr/bin/env bats
# elf-stack on other machines' cores, on Rust, and beside gdb and eu-stack on a real program's.

load ../cli/helpers
load ../cli/stack

setup() {
    common_setup
    need_cores
}

# Under an emulator clock_gettime only fails. Some machines keep a frame's link below its locals.
assert_emulated() { # ARCH TRIPLE [FLAG...]
    local scene linking emulator=("qemu-$1" -L "/usr/$2")
    need "qemu-$1"
    [[ $1 != aarch64 ]] || emulator+=(-cpu max)
    [[ $1 != aarch64 ]] || export SPARES_OUTER=yes

    for linking in -static -pie; do
        build_scenes app "$2-gcc" $linking "${@:3}"

        for scene in "${FATAL_SCENES[@]}"; do
            # qemu 7.2 hangs in a thread of i386's shared libc.
            [[ $scene != vdso && "$1 $linking $scene" != 'i386 -pie threads' ]] || continue
            dump app "$scene" "${emulator[@]}"
            assert_scene "$scene" -e app --root "/usr/$2"
        done
    done
}

@test "10,000 looks harm no process" {
    build_restless
    python3 "$PROJECT/tests/cli/stress.py" 10000 >&3
}

@test "of 5,000 smashed stacks, none is complete and wrong" {
    [[ $(uname -m) == x86_64 ]] || skip "the cores are read as x86-64's"

    for level in 0 2; do
        build_scenes app$level gcc -O$level
        for scene in plain abort timer aligned fiber threads; do
            dump app$level $scene
            mv core $scene$level.core
        done
    done
    python3 "$PROJECT/tests/cli/smash.py" 5000 ./*.core >&3
}

@test "a static musl program, with symbols and without" {
    need musl-gcc
    musl-gcc -O2 -static -w -pthread -D_GNU_SOURCE "$TESTBINS/scenes/restless.c" -o restless
    strip restless -o stripped

    for program in restless stripped; do
        ./$program epoll sigwait write >/dev/null 3>&- &
        sleep 0.1
        run --separate-stderr elf-stack -p $! --json
        kill $!
        jq -c '[.complete, .stack[].vaddr]' <<<"$output" | sort >$program.stacks
    done

    assert_equal "$(grep -c true restless.stacks)" 4
    assert_equal "$(grep -c true stripped.stacks)" 4
    assert_same_files restless.stacks stripped.stacks
}

@test "AArch64, with signed return addresses" {
    assert_emulated aarch64 aarch64-linux-gnu -mbranch-protection=standard
}

@test "AArch64, through a leaf that keeps SVE vectors in its frame" {
    need aarch64-linux-gnu-gcc qemu-aarch64
    cat >app.c <<'C'
#include <arm_sve.h>
volatile int sink, *volatile nowhere;
__attribute__((noinline)) void step_fault(void)
{
    svint32_t vector = svdup_s32(sink);
    __asm__ volatile("" : : "r"(&vector) : "memory");
    *nowhere = 1;
}
__attribute__((noinline)) void step_outer(void) { step_fault(); sink++; }
int main(void) { step_outer(); return sink; }
C
    aarch64-linux-gnu-gcc -O2 -march=armv8.2-a+sve -static app.c -o app
    dump app plain qemu-aarch64 -cpu max,sve-default-vector-length=64

    # The kernel writes the vector length in NT_ARM_SVE, which qemu leaves out.
    python3 - <<'PYTHON'
import struct
core = bytearray(open("core", "rb").read())
table, = struct.unpack_from("<Q", core, 32)
offset, _, _, size = struct.unpack_from("<4Q", core, table + 8)
notes = core[offset:offset + size] + struct.pack("<3I8s2I4H", 6, 16, 0x405, b"LINUX", 16, 16, 64, 64, 0, 0)
struct.pack_into("<4Q", core, table + 8, len(core), 0, 0, len(notes))
open("core", "wb").write(core + notes)
PYTHON
    assert_scene plain -e app
}

@test "ARM, by .debug_frame, by .ARM.exidx, and by prologues in both modes" {
    assert_emulated arm arm-linux-gnueabihf
    assert_emulated arm arm-linux-gnueabihf -g0 -funwind-tables
    assert_emulated arm arm-linux-gnueabihf -g0 -marm
}

@test "i386, emulated and on this kernel" {
    assert_emulated i386 i686-linux-gnu

    build_scenes app i686-linux-gnu-gcc -static
    ./app none || skip "this kernel runs no 32-bit programs"
    assert_scenes app "${FATAL_SCENES[@]}"
}

@test "ppc64, in both byte orders" {
    assert_emulated ppc64le powerpc64le-linux-gnu
    assert_emulated ppc64 powerpc64-linux-gnu
}

@test "s390x" {
    assert_emulated s390x s390x-linux-gnu
}

# The qemu that dumps RISC-V has a vDSO, which it leaves out, so no walk gets through a signal.
@test "RISC-V, by .debug_frame and by prologues" {
    for debug in -g -g0; do
        build_scenes app riscv64-linux-gnu-gcc -static $debug
        dump app plain qemu-riscv64 || skip "this qemu dumps no RISC-V core"

        for scene in plain null abort noreturn overflow aligned fiber threads; do
            dump app $scene qemu-riscv64
            assert_scene $scene -e app
        done
    done
}

@test "a panic in Rust" {
    need rustc
    rustc -O -g -C panic=abort -o app "$TESTBINS/scenes/scenes.rs"
    dump app panic
    expect 0 elf-stack --core core --short-names -o function
    assert_contains "$(xargs <<<"$output")" "scenes::step_fault scenes::step_outer scenes::main"
}

@test "gdb and eu-stack find the same frames in Python's core" {
    need gdb eu-stack
    "$BATS_TEST_DIRNAME/recordings" "$ELFBOX_CORPUS/recordings" python.core
    core=$ELFBOX_CORPUS/recordings/python.core

    expect 0 elf-stack --core "$core" -o thread,address --no-inlines
    ((${#lines[@]} > 4000))
    assert_same_files <(eu-stack --core "$core" -q -n 0 | awk '$1 == "TID" { thread = $2 + 0 }
        /^#/ { sub(/0x0*/, "0x", $2); print thread "\t" $2 }' | sort) <(sort <<<"$output")

    # gdb adds the frames that tail calls took away, at addresses of its own.
    gdb -q -nx -batch -iex 'set auto-load off' -ex 'set print frame-info location-and-address' \
        -ex 'set print frame-arguments none' -ex 'set backtrace past-main' -ex 'thread apply all bt' python3.11d "$core" |
        awk '/^Thread / { sub(/.*LWP /, ""); thread = $0 + 0 } thread && /^#/ { sub(/0x0*/, "0x", $2); print thread "\t" $2 }' |
        sort -u >by-gdb
    assert_equal "$(sort -u <<<"$output" | comm -23 - by-gdb)" ""
}
