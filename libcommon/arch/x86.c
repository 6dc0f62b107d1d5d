#include <elf.h>

#include "arch/arch.h"
#include "arch/plt_decoder.h"

static const struct debug_relocation x86_64_debug_relocations[] = {
    {R_X86_64_32, RELOCATION_SET, 32},
    {R_X86_64_64, RELOCATION_SET, 64},
    {R_X86_64_32S, RELOCATION_SET, 32},
    {R_X86_64_PC32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_X86_64_PC64, RELOCATION_SET_PC_RELATIVE, 64},
    {R_X86_64_DTPOFF32, RELOCATION_IGNORE, 32},
    {R_X86_64_DTPOFF64, RELOCATION_IGNORE, 64},
    {0},
};

static const struct debug_relocation i386_debug_relocations[] = {
    {R_386_32, RELOCATION_SET, 32},
    {R_386_PC32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_386_GOTOFF, RELOCATION_IGNORE, 32},
    {R_386_GOTPC, RELOCATION_IGNORE, 32},
    {R_386_TLS_LDO_32, RELOCATION_IGNORE, 32},
    {0},
};

static const struct register_run x86_64_core_registers[] = {
    {0, 15, 1}, {1, 14, 1}, {2, 13, 1}, {3, 12, 1},
    {4, 6, 1},  {5, 3, 1},  {6, 11, 1}, {7, 10, 1},
    {8, 9, 1},  {9, 8, 1},  {10, 0, 1}, {11, 2, 1},
    {12, 1, 1}, {13, 4, 1}, {14, 5, 1}, {16, REGISTER_PC, 1},
    {19, 7, 1}, {0},
};

const struct arch arch_x86_64 = {
    .name = "x86-64",
    .machine = EM_X86_64,
    .core_registers = x86_64_core_registers,
    .unwind = &unwind_x86_64,
    .debug_relocations = x86_64_debug_relocations,
    .plt = &plt_decoder_x86_64,
};

static const struct register_run i386_core_registers[] = {
    {0, 3, 1},  {1, 1, 1}, {2, 2, 1}, {3, 6, 1},
    {4, 7, 1},  {5, 5, 1}, {6, 0, 1}, {12, REGISTER_PC, 1},
    {15, 4, 1}, {0},
};

const struct arch arch_i386 = {
    .name = "i386",
    .machine = EM_386,
    .core_registers = i386_core_registers,
    .unwind = &unwind_i386,
    .debug_relocations = i386_debug_relocations,
    .plt = &plt_decoder_i386,
};
