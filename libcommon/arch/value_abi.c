/* From each psABI, and from the kernel's register sets and signal frames. */
#include "arch/value_abi.h"

#include <elf.h>

#define BIT(number) (UINT64_C(1) << (number))
#define BITS(first, last) (BIT((last) + 1) - BIT(first))

/* xmm0 to xmm15, and st0 to st7, as fxsave stores them */
static const struct float_run x86_64_floats[] = {
    {17, 16, 160, 16, 16, FLOAT_IN_LOW_BYTES},
    {33, 8, 32, 16, 16, FLOAT_AS_EXTENDED},
    {0},
};

static const struct value_abi x86_64 = {
    BIT(3) | BITS(6, 7) | BITS(12, 15), NT_FPREGSET,          x86_64_floats, .signal_floats = 184,
    .signal_floats_are_apart = true,    .tls_is_below = true,
};

static const struct float_run i386_floats[] = {
    {21, 8, 160, 16, 16, FLOAT_IN_LOW_BYTES},
    {11, 8, 32, 16, 16, FLOAT_AS_EXTENDED},
    {0},
};

static const struct value_abi x86_32 = {BITS(3, 7), NT_PRXFPREG, i386_floats, .tls_is_below = true};

static const struct float_run aarch64_floats[] = {
    {64, 8, 0, 16, 16, FLOAT_IN_LOW_BYTES},
    {72, 8, 128, 16, 16, FLOAT_IN_LOW_BYTES, 8},
    {80, 16, 256, 16, 16, FLOAT_IN_LOW_BYTES},
    {0},
};

static const struct value_abi aarch64 = {
    BITS(19, 29) | BIT(31),
    NT_FPREGSET,
    aarch64_floats,
    .signal_floats = 296,
    .signal_floats_magic = 0x46508001,
    .tls_header = 16,
};

/* d0 to d31. The first sixteen have older numbers too, as s0 to s31. */
static const struct float_run arm_floats[] = {
    {256, 8, 0, 8, 8, FLOAT_IN_LOW_BYTES},     {264, 8, 64, 8, 8, FLOAT_IN_LOW_BYTES, 8},
    {272, 16, 128, 8, 8, FLOAT_IN_LOW_BYTES},  {64, 16, 0, 4, 4, FLOAT_IN_LOW_BYTES},
    {80, 16, 64, 4, 4, FLOAT_IN_LOW_BYTES, 4}, {0},
};

static const struct value_abi arm = {BITS(4, 11) | BIT(13), NT_ARM_VFP, arm_floats,
                                     .tls_header = 8};

static const struct float_run riscv_floats[] = {
    {32, 8, 0, 8, 8, FLOAT_IN_LOW_BYTES},   {40, 2, 64, 8, 8, FLOAT_IN_LOW_BYTES, 8},
    {42, 8, 80, 8, 8, FLOAT_IN_LOW_BYTES},  {50, 10, 144, 8, 8, FLOAT_IN_LOW_BYTES, 8},
    {60, 4, 224, 8, 8, FLOAT_IN_LOW_BYTES}, {0},
};

static const struct value_abi riscv = {BITS(2, 4) | BITS(8, 9) | BITS(18, 27), NT_FPREGSET,
                                       riscv_floats, .signal_floats = 256};

/* A control word comes first. DWARF has f0, f2, f4, f6, f1, f3, f5, f7, and f8 to f15 alike. */
static const struct float_run s390_floats[] = {
    {16, 4, 8, 16, 8, FLOAT_IN_FIRST_BYTES},
    {20, 4, 16, 16, 8, FLOAT_IN_FIRST_BYTES},
    {24, 4, 72, 16, 8, FLOAT_IN_FIRST_BYTES, 8},
    {28, 4, 80, 16, 8, FLOAT_IN_FIRST_BYTES, 8},
    {0},
};

static const struct value_abi s390 = {BITS(6, 13) | BIT(15), NT_FPREGSET, s390_floats,
                                      .signal_floats = 208, .tls_is_below = true};

static const struct float_run ppc64_floats[] = {
    {32, 14, 0, 8, 8, FLOAT_AS_DOUBLE},
    {46, 18, 112, 8, 8, FLOAT_AS_DOUBLE, 8},
    {0},
};

static const struct value_abi ppc64 = {BIT(1) | BITS(13, 31), NT_FPREGSET, ppc64_floats,
                                       .signal_floats = 384, .tls_bias = 0x7000};

const struct value_abi *value_abi_of(const struct arch *arch)
{
    /* clang-format off */
    switch (arch->machine) {
    case EM_X86_64: return &x86_64;
    case EM_386: return &x86_32;
    case EM_AARCH64: return &aarch64;
    case EM_ARM: return &arm;
    case EM_RISCV: return &riscv;
    case EM_S390: return &s390;
    case EM_PPC64: return &ppc64;
    default: return NULL;
    }
    /* clang-format on */
}

const struct float_run *value_abi_float(const struct value_abi *abi, uint64_t column)
{
    const struct float_run *run = abi->floats;

    while (run->count && column - run->first >= run->count)
        run++;
    return run->count ? run : NULL;
}
