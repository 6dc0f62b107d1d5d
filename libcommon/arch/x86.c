#include <elf.h>

#include "arch/arch.h"
#include "arch/plt_decoder.h"

static const struct debug_relocation x86_64_debug_relocations[] = {
    {R_X86_64_32, RELOCATION_SET, 32},
    {R_X86_64_64, RELOCATION_SET, 64},
    {R_X86_64_32S, RELOCATION_SET, 32},
    {R_X86_64_PC32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_X86_64_DTPOFF32, RELOCATION_IGNORE, 32},
    {R_X86_64_DTPOFF64, RELOCATION_IGNORE, 64},
    {0},
};

static const struct debug_relocation i386_debug_relocations[] = {
    {R_386_32, RELOCATION_SET, 32},
    {R_386_PC32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_386_TLS_LDO_32, RELOCATION_IGNORE, 32},
    {0},
};

const struct arch arch_x86_64 = {
    .name = "x86-64",
    .machine = EM_X86_64,
    .pc_register = 16,
    .debug_relocations = x86_64_debug_relocations,
    .plt = &plt_decoder_x86_64,
};

const struct arch arch_i386 = {
    .name = "i386",
    .machine = EM_386,
    .pc_register = 12,
    .debug_relocations = i386_debug_relocations,
    .plt = &plt_decoder_i386,
};
