#include <elf.h>

#include "arch/arch.h"
#include "arch/plt_decoder.h"

static const struct debug_relocation debug_relocations[] = {
    {R_ARM_ABS32, RELOCATION_SET, 32},
    {R_ARM_REL32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_ARM_SBREL32, RELOCATION_IGNORE, 32},
    {R_ARM_TLS_LDO32, RELOCATION_IGNORE, 32},
    {0},
};

static const struct register_run arm_core_registers[] = {
    {0, 0, 15},
    {15, REGISTER_PC, 1},
    {0},
};

const struct arch arch_arm = {
    .name = "ARM",
    .machine = EM_ARM,
    .thumb_bit = true,
    .mapping_symbols = true,
    .core_registers = arm_core_registers,
    .unwind = &unwind_arm,
    .debug_relocations = debug_relocations,
    .plt = &plt_decoder_arm,
};
