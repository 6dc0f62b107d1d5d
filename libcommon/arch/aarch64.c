#include "arch/arch.h"
#include "arch/elf_names.h"
#include "arch/plt_decoder.h"

static const struct debug_relocation debug_relocations[] = {
    {R_AARCH64_ABS32, RELOCATION_SET, 32},
    {R_AARCH64_ABS64, RELOCATION_SET, 64},
    {R_AARCH64_PREL32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_AARCH64_PREL64, RELOCATION_SET_PC_RELATIVE, 64},
    {R_AARCH64_P32_ABS32, RELOCATION_SET, 32},
    {R_AARCH64_TLS_DTPREL, RELOCATION_IGNORE, 64},
    {0},
};

static const struct register_run aarch64_core_registers[] = {
    {0, 0, 32},
    {32, REGISTER_PC, 1},
    {0},
};

const struct arch arch_aarch64 = {
    .name = "AArch64",
    .machine = EM_AARCH64,
    .mapping_symbols = true,
    .core_registers = aarch64_core_registers,
    .unwind = &unwind_aarch64,
    .debug_relocations = debug_relocations,
    .plt = &plt_decoder_aarch64,
};
