/* The PLT of AArch64. Instructions are little-endian, whatever the data is. */
#include "arch/elf_names.h"
#include "arch/plt_decoder.h"

#define BTI_C 0xd503245f
#define NOP 0xd503201f
#define BRK 0xd4200000
#define AUTIA1716 0xd503219f
#define AUTIB1716 0xd50321df
#define BR_X17 0xd61f0220
#define BR_X2 0xd61f0040
#define SAVE_X16_X30 0xa9bf7bf0
#define SAVE_X2_X3 0xa9bf0fe2
#define ADRP_X16 0x90000010
#define LDR_X17_FROM_X16 0xf9400211
#define ADD_X16_TO_X16 0x91000210

#define PAGE_BITS 0x60ffffe0
#define IMM12_BITS 0x003ffc00
#define IMM16_BITS 0x001fffe0

#define HEADER_SIZE 32
#define LARGEST_STUB_SIZE 24

static bool take_jump_through_slot(struct cursor *code, uint64_t vaddr, uint64_t *slot)
{
    uint64_t page = (vaddr + code->position) & ~UINT64_C(0xfff);
    uint32_t adrp;
    uint32_t ldr;

    if (!code_take_masked(code, ADRP_X16, PAGE_BITS, &adrp) ||
        !code_take_masked(code, LDR_X17_FROM_X16, IMM12_BITS, &ldr))
        return false;

    uint64_t pages = (uint64_t)sign_extend((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), 21);

    *slot = page + (pages << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;

    /* GNU ld writes a nop where there is nothing to add. */
    if (!code_take_masked(code, ADD_X16_TO_X16, IMM12_BITS, NULL))
        code_take_word(code, NOP);
    if (!code_take_word(code, AUTIA1716))
        code_take_word(code, AUTIB1716);
    return code_take_word(code, BR_X17);
}

static bool decode(struct plt_context *context, struct cursor *code, uint64_t vaddr,
                   struct plt_piece *piece)
{
    bool known;

    (void)context;
    code->big_endian = false;
    piece->landing_pad = code_take_word(code, BTI_C) ? "bti" : NULL;

    if (code_take_word(code, SAVE_X2_X3)) {
        /* The lazy TLS descriptor trampoline. */
        known = code_take_any(code, 16) && code_take_word(code, BR_X2);
    } else {
        piece->is_stub = !code_take_word(code, SAVE_X16_X30);
        known = take_jump_through_slot(code, vaddr, &piece->slot);
    }

    while (known && code->position < (piece->is_stub ? LARGEST_STUB_SIZE : HEADER_SIZE) &&
           (code_take_word(code, NOP) || code_take_masked(code, BRK, IMM16_BITS, NULL)))
        continue;
    return known;
}

static const struct slot_relocation relocations[] = {
    SLOT_RELOCATION(R_AARCH64_JUMP_SLOT, SLOT_JUMP),
    SLOT_RELOCATION(R_AARCH64_GLOB_DAT, SLOT_DATA),
    SLOT_RELOCATION(R_AARCH64_IRELATIVE, SLOT_IFUNC),
    {0},
};

const struct plt_decoder plt_decoder_aarch64 = {
    .relocations = relocations,
    .alignment = 4,
    .decode = decode,
};
