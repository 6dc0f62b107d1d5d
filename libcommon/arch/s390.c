#include <elf.h>

#include "arch/arch.h"
#include "arch/plt_decoder.h"

static const struct debug_relocation debug_relocations[] = {
    {R_390_32, RELOCATION_SET, 32},
    {R_390_64, RELOCATION_SET, 64},
    {R_390_PC32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_390_PC64, RELOCATION_SET_PC_RELATIVE, 64},
    {R_390_TLS_LDO32, RELOCATION_IGNORE, 32},
    {R_390_TLS_LDO64, RELOCATION_IGNORE, 64},
    {0},
};

static const struct register_run s390_core_registers[] = {
    {1, REGISTER_PC, 1},
    {2, 0, 16},
    {0},
};

const struct arch arch_s390 = {
    .name = "s390",
    .machine = EM_S390,
    .core_registers = s390_core_registers,
    .unwind = &unwind_s390,
    .debug_relocations = debug_relocations,
    .plt = &plt_decoder_s390,
};
