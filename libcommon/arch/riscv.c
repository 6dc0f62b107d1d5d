#include <elf.h>

#include "arch/arch.h"
#include "arch/plt_decoder.h"

/* Newer than the <elf.h> of glibc 2.36. */
#define RISCV_SET_ULEB128 60
#define RISCV_SUB_ULEB128 61

/* The linker may shrink code, so every distance is a pair of relocations. */
static const struct debug_relocation debug_relocations[] = {
    {R_RISCV_32, RELOCATION_SET, 32},
    {R_RISCV_64, RELOCATION_SET, 64},
    {R_RISCV_ADD8, RELOCATION_ADD, 8},
    {R_RISCV_ADD16, RELOCATION_ADD, 16},
    {R_RISCV_ADD32, RELOCATION_ADD, 32},
    {R_RISCV_ADD64, RELOCATION_ADD, 64},
    {R_RISCV_SUB6, RELOCATION_SUBTRACT, 6},
    {R_RISCV_SUB8, RELOCATION_SUBTRACT, 8},
    {R_RISCV_SUB16, RELOCATION_SUBTRACT, 16},
    {R_RISCV_SUB32, RELOCATION_SUBTRACT, 32},
    {R_RISCV_SUB64, RELOCATION_SUBTRACT, 64},
    {R_RISCV_SET6, RELOCATION_SET, 6},
    {R_RISCV_SET8, RELOCATION_SET, 8},
    {R_RISCV_SET16, RELOCATION_SET, 16},
    {R_RISCV_SET32, RELOCATION_SET, 32},
    {RISCV_SET_ULEB128, RELOCATION_SET, RELOCATION_ULEB128},
    {RISCV_SUB_ULEB128, RELOCATION_SUBTRACT, RELOCATION_ULEB128},
    {R_RISCV_32_PCREL, RELOCATION_SET_PC_RELATIVE, 32},
    {R_RISCV_TLS_DTPREL32, RELOCATION_IGNORE, 32},
    {R_RISCV_TLS_DTPREL64, RELOCATION_IGNORE, 64},
    {0},
};

static const struct register_run riscv_core_registers[] = {
    {0, REGISTER_PC, 1},
    {1, 1, 31},
    {0},
};

const struct arch arch_riscv = {
    .name = "RISC-V",
    .machine = EM_RISCV,
    .mapping_symbols = true,
    .core_registers = riscv_core_registers,
    .unwind = &unwind_riscv,
    .debug_relocations = debug_relocations,
    .plt = &plt_decoder_riscv,
};
