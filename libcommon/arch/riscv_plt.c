/* The PLT of RISC-V, which the psABI fixes. Instructions are little-endian. */
#include "arch/elf_names.h"
#include "arch/plt_decoder.h"

#define AUIPC_T2 0x00000397
#define SUB_T1_T3 0x41c30333
#define JR_T3 0x000e0067
#define AUIPC_T3 0x00000e17
#define LOAD_T3_FROM_T3 0x000e2e03
#define JALR_T1_T3 0x000e0367
#define NOP 0x00000013
#define EBREAK 0x00100073

#define UPPER_BITS 0xfffff000
#define OFFSET_AND_WIDTH_BITS 0xfff01000

static bool decode(struct plt_context *context, struct cursor *code, uint64_t vaddr,
                   struct plt_piece *piece)
{
    uint32_t auipc;
    uint32_t load;

    (void)context;
    code->big_endian = false;

    if (code_take_masked(code, AUIPC_T2, UPPER_BITS, NULL))
        return code_take_word(code, SUB_T1_T3) && code_take_any(code, 20) &&
               code_take_word(code, JR_T3);

    if (!code_take_masked(code, AUIPC_T3, UPPER_BITS, &auipc) ||
        !code_take_masked(code, LOAD_T3_FROM_T3, OFFSET_AND_WIDTH_BITS, &load))
        return false;

    piece->is_stub = true;
    piece->slot =
        vaddr + (uint64_t)(sign_extend(auipc & UPPER_BITS, 32) + sign_extend(load >> 20, 12));
    return code_take_word(code, JALR_T1_T3) &&
           (code_take_word(code, NOP) || code_take_word(code, EBREAK));
}

/* There is no GLOB_DAT: a slot in .got has a plain word relocation. */
static const struct slot_relocation relocations[] = {
    SLOT_RELOCATION(R_RISCV_JUMP_SLOT, SLOT_JUMP),
    SLOT_RELOCATION(R_RISCV_64, SLOT_DATA),
    SLOT_RELOCATION(R_RISCV_32, SLOT_DATA),
    SLOT_RELOCATION(R_RISCV_IRELATIVE, SLOT_IFUNC),
    {0},
};

const struct plt_decoder plt_decoder_riscv = {
    .relocations = relocations,
    .alignment = 4,
    .decode = decode,
};
