/*
 * From each psABI, and from the kernel's cores, signal frames and perf_regs.h. qemu-user and some C
 * libraries have trampolines of their own, with the same frames.
 */
#include "arch/unwind_abi.h"

#include <elf.h>

#include "base/memory.h"

#define CODE(bytes) bytes, sizeof(bytes) - 1
#define RECORDS(list) .frame_records = (list), .frame_record_count = COUNT_OF(list)

/* x86-64, and x32 */

static const struct frame_record x86_64_records[] = {{6, 0, 8, 16}};

/* r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip */
static const struct register_run x86_64_sigcontext[] = {
    {0, 8, 8},  {8, 5, 1},  {9, 4, 1},  {10, 6, 1},           {11, 3, 1}, {12, 1, 1},
    {13, 0, 1}, {14, 2, 1}, {15, 7, 1}, {16, REGISTER_PC, 1}, {0},
};

static const struct sigreturn x86_64_sigreturns[] = {
    {CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), 8, 40, x86_64_sigcontext},
    {CODE("\xb8\x0f\0\0\0\x0f\x05"), 8, 40, x86_64_sigcontext},
    {CODE("\xb8\x01\x02\0\x40\x0f\x05"), 4, 24, x86_64_sigcontext},
    {CODE("\x48\xc7\xc0\x01\x02\0\x40\x0f\x05"), 4, 24, x86_64_sigcontext},
    {0},
};

/* ax, bx, cx, dx, si, di, bp, sp, ip; r8 is bit 16 */
static const struct register_run x86_64_perf[] = {
    {0, 0, 1}, {1, 3, 1}, {2, 2, 1}, {3, 1, 1}, {4, 4, 4}, {8, REGISTER_PC, 1}, {16, 8, 8}, {0},
};

static const struct register_run x86_64_core[] = {
    {0, 15, 1}, {1, 14, 1}, {2, 13, 1}, {3, 12, 1},
    {4, 6, 1},  {5, 3, 1},  {6, 11, 1}, {7, 10, 1},
    {8, 9, 1},  {9, 8, 1},  {10, 0, 1}, {11, 2, 1},
    {12, 1, 1}, {13, 4, 1}, {14, 5, 1}, {16, REGISTER_PC, 1},
    {19, 7, 1}, {0},
};

const struct unwind_abi unwind_x86_64 = {
    .sp = 7,
    .fp = 6,
    .link = NO_REGISTER,
    .register_size = 8,
    .numbered = 16,
    .pc_column = 16,
    .red_zone = 128,
    RECORDS(x86_64_records),
    .sigreturns = x86_64_sigreturns,
    /* mov %rbx, %rsp; and musl's exit of a thread */
    .outermost_code = {{CODE("\x48\x89\xdc")}, {CODE("\x89\xc7\x31\xc0\xb0\x3c\x0f\x05")}},
    .core_registers = x86_64_core,
    .perf_registers = x86_64_perf,
    .go_register = 14,
    .go_saves_fp = true,
};

/* i386 */

static const struct frame_record i386_records[] = {{5, 0, 4, 8}};

/* Four segment registers, edi, esi, ebp, esp, ebx, edx, ecx, eax, two words, eip */
static const struct register_run i386_sigcontext[] = {
    {4, 7, 1},  {5, 6, 1},  {6, 5, 1},
    {7, 4, 1},  {8, 3, 1},  {9, 2, 1},
    {10, 1, 1}, {11, 0, 1}, {14, REGISTER_PC, 1},
    {0},
};

static const struct sigreturn i386_sigreturns[] = {
    {CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 0, 4, i386_sigcontext},
    {CODE("\xb8\xad\0\0\0\xcd\x80"), 0, 160, i386_sigcontext},
    {0},
};

static const struct register_run i386_perf[] = {
    {0, 0, 1}, {1, 3, 1}, {2, 1, 2}, {4, 6, 2}, {6, 5, 1}, {7, 4, 1}, {8, REGISTER_PC, 1}, {0},
};

/* ebx, ecx, edx, esi, edi, ebp, eax; eip; esp */
static const struct register_run i386_core[] = {
    {0, 3, 1}, {1, 1, 2}, {3, 6, 2}, {5, 5, 1}, {6, 0, 1}, {12, REGISTER_PC, 1}, {15, 4, 1}, {0},
};

const struct unwind_abi unwind_i386 = {
    .sp = 4,
    .fp = 5,
    .link = NO_REGISTER,
    .numbered = 8,
    .pc_column = 8,
    RECORDS(i386_records),
    .sigreturns = i386_sigreturns,
    .outermost_code = {{CODE("\x8d\x24\x9c")}}, /* lea (%esp,%ebx,4), %esp */
    .core_registers = i386_core,
    .perf_registers = i386_perf,
    .go_register = NO_REGISTER,
};

/* AArch64 */

static const struct frame_record aarch64_records[] = {{29, 0, 8, SP_UNKNOWN}};
static const struct register_run aarch64_registers[] = {{0, 0, 32}, {32, REGISTER_PC, 1}, {0}};

/* mov x8, #139; svc 0. Instructions are little-endian in either byte order. */
static const struct sigreturn aarch64_sigreturns[] = {
    {CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), 0, 312, aarch64_registers},
    {0},
};

const struct unwind_abi unwind_aarch64 = {
    .sp = 31,
    .fp = 29,
    .link = 30,
    .numbered = 32,
    .pc_column = 32,
    .extra_column = 46, /* VG, which gives the size of a frame that holds SVE vectors */
    .vector_length_note = NT_ARM_SVE,
    .has_signed_addresses = true,
    RECORDS(aarch64_records),
    .sigreturns = aarch64_sigreturns,
    .outermost_code = {{CODE("\xe0\x03\x13\xaa")}}, /* mov x0, x19 */
    .core_registers = aarch64_registers,
    .perf_registers = aarch64_registers,
    .go_register = 28,
    .go_link_room = 16,
};

/* ARM */

/* clang's in ARM and in Thumb code, then gcc's in ARM code. gcc's Thumb code has no chain. */
static const struct frame_record arm_records[] = {{11, 0, 4, 8}, {7, 0, 4, 8}, {11, -4, 0, 4}};
static const struct register_run arm_registers[] = {{0, 0, 15}, {15, REGISTER_PC, 1}, {0}};

/* r7 gets 119 or 173, in ARM, Thumb or Thumb-2 code, and then comes some form of svc. */
static const struct sigreturn arm_sigreturns[] = {
    {CODE("\x77\x70\xa0\xe3\0\0\0\xef"), 0, 32, arm_registers},
    {CODE("\x77\x70\xa0\xe3\x77\0\x90\xef"), 0, 32, arm_registers},
    {CODE("\x77\x27\0\xdf"), 0, 32, arm_registers},
    {CODE("\x4f\xf0\x77\x07\0\xdf"), 0, 32, arm_registers},
    {CODE("\xad\x70\xa0\xe3\0\0\0\xef"), 0, 160, arm_registers},
    {CODE("\xad\x70\xa0\xe3\xad\0\x90\xef"), 0, 160, arm_registers},
    {CODE("\xad\x27\0\xdf"), 0, 160, arm_registers},
    {CODE("\x4f\xf0\xad\x07\0\xdf"), 0, 160, arm_registers},
    {0},
};

const struct unwind_abi unwind_arm = {
    .sp = 13,
    .fp = 7,
    .link = 14,
    .numbered = 15,
    .pc_column = 15,
    .has_mode_bit = true,
    RECORDS(arm_records),
    .sigreturns = arm_sigreturns,
    /* movs r0, r4; and the exit system call, in ARM, Thumb and Thumb-2 code */
    .outermost_code = {{CODE("\x04\0\xb0\xe1")},
                       {CODE("\x01\x70\xa0\xe3\0\0\0\xef")},
                       {CODE("\x01\x27\0\xdf")},
                       {CODE("\x4f\xf0\x01\x07\0\xdf")}},
    .prologues = &arm_prologues,
    .core_registers = arm_registers,
    .perf_registers = arm_registers,
    .go_register = 10,
    .go_link_room = 4,
};

/* RISC-V 64 */

static const struct frame_record riscv_records[] = {{8, -16, -8, 0}};
static const struct register_run riscv_registers[] = {{0, REGISTER_PC, 1}, {1, 1, 31}, {0}};

/* li a7, 139; ecall */
static const struct sigreturn riscv_sigreturns[] = {
    {CODE("\x93\x08\xb0\x08\x73\0\0\0"), 8, 304, riscv_registers},
    {0},
};

const struct unwind_abi unwind_riscv = {
    .sp = 2,
    .fp = 8,
    .link = 1,
    .result = 10,
    .numbered = 32,
    RECORDS(riscv_records),
    .sigreturns = riscv_sigreturns,
    .outermost_code = {{CODE("\x93\x08\xd0\x05\x73\0\0\0")}}, /* the exit system call */
    .prologues = &riscv_prologues,
    .core_registers = riscv_registers,
    .perf_registers = riscv_registers,
    .go_register = 27,
    .go_link_room = 8,
};

/* s390x */

static const struct frame_record s390_records[] = {{15, 0, 112, 0, true}};
static const struct register_run s390_registers[] = {{1, REGISTER_PC, 1}, {2, 0, 16}, {0}};
static const struct register_run s390_perf[] = {{0, 0, 16}, {33, REGISTER_PC, 1}, {0}};

/* A leaf keeps general registers in these. A control word comes first; DWARF has f0, f2, f4... */
static const struct register_run s390_floats[] = {
    {1, 16, 1}, {3, 17, 1}, {5, 18, 1}, {7, 19, 1}, {2, 20, 1},
    {4, 21, 1}, {6, 22, 1}, {8, 23, 1}, {0},
};

static const struct sigreturn s390_sigreturns[] = {
    {CODE("\x0a\x77"), 8, 176, s390_registers},
    {CODE("\x0a\xad"), 8, 336, s390_registers},
    {0},
};

const struct unwind_abi unwind_s390 = {
    .sp = 15,
    .fp = 11,
    .link = 14,
    .result = 2,
    .numbered = 32,
    .pc_column = 65,
    .cfa_above_sp = 160,
    RECORDS(s390_records),
    .sigreturns = s390_sigreturns,
    .core_registers = s390_registers,
    .perf_registers = s390_perf,
    .float_registers = s390_floats,
    .go_register = 13,
    .go_link_room = 8,
};

/* ppc64 */

static const struct frame_record ppc64_records[] = {{1, 0, 16, 0, true}};

static const struct register_run ppc64_registers[] = {
    {0, 0, 32},
    {32, REGISTER_PC, 1},
    {36, REGISTER_EXTRA, 1},
    {0},
};

/* Perhaps addi r1, r1, 128; then li r0, 172; sc. In both byte orders. */
static const struct sigreturn ppc64_sigreturns[] = {
    {CODE("\x80\0\x21\x38\xac\0\0\x38\x02\0\0\x44"), 8, 360, ppc64_registers},
    {CODE("\x38\x21\0\x80\x38\0\0\xac\x44\0\0\x02"), 8, 360, ppc64_registers},
    {CODE("\xac\0\0\x38\x02\0\0\x44"), 8, 376, ppc64_registers},
    {CODE("\x38\0\0\xac\x44\0\0\x02"), 8, 376, ppc64_registers},
    {0},
};

const struct unwind_abi unwind_ppc64 = {
    .sp = 1,
    .fp = 31,
    .link = REGISTER_EXTRA,
    .result = 3,
    .numbered = 32,
    .extra_column = 65,
    .red_zone = 512,
    RECORDS(ppc64_records),
    .sigreturns = ppc64_sigreturns,
    .core_registers = ppc64_registers,
    .perf_registers = ppc64_registers,
    .go_register = 30,
    .go_link_room = 32,
};
