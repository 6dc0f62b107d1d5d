#include <elf.h>

#include "arch/arch.h"
#include "arch/plt_decoder.h"

static const struct debug_relocation debug_relocations[] = {
    {R_PPC64_ADDR32, RELOCATION_SET, 32},
    {R_PPC64_ADDR64, RELOCATION_SET, 64},
    {R_PPC64_UADDR32, RELOCATION_SET, 32},
    {R_PPC64_UADDR64, RELOCATION_SET, 64},
    {R_PPC64_REL32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_PPC64_REL64, RELOCATION_SET_PC_RELATIVE, 64},
    {R_PPC64_DTPREL64, RELOCATION_IGNORE, 64},
    {0},
};

static const struct register_run ppc64_core_registers[] = {
    {0, 0, 32},
    {32, REGISTER_PC, 1},
    {36, REGISTER_EXTRA, 1},
    {0},
};

const struct arch arch_ppc64 = {
    .name = "ppc64",
    .machine = EM_PPC64,
    .core_registers = ppc64_core_registers,
    .unwind = &unwind_ppc64,
    .debug_relocations = debug_relocations,
    .plt = &plt_decoder_ppc64,
};
