/*
 * The call stubs of ppc64. They lie among the functions in .text, and most find their slot from the
 * TOC pointer in r2, which the functions' own prologues give away.
 */
#include <elf.h>

#include "arch/plt_decoder.h"

#define D_FORM(opcode, target, base) ((uint32_t)(opcode) << 26 | (target) << 21 | (base) << 16)
#define ADDI(target, base) D_FORM(14, target, base)
#define ADDIS(target, base) D_FORM(15, target, base)
#define LD(target, base) D_FORM(58, target, base)
#define STD(source, base) D_FORM(62, source, base)
#define MFLR(target) (0x7c0802a6 | (target) << 21)
#define MTLR(source) (0x7c0803a6 | (source) << 21)
#define MTCTR_R12 0x7d8903a6
#define BCL_NEXT 0x429f0005
#define BCTR 0x4e800420
#define BCTRL 0x4e800421
#define BLR 0x4e800020
#define BEQLR 0x4d820020
#define XOR_R11_R12_R12 0x7d8b6278
#define XOR_R2_R12_R12 0x7d826278
#define CMPLDI_R2_0 0x28220000
#define BNECTR 0x4ce20420
#define BRANCH 0x48000000
#define NOP 0x60000000
#define PLD_PREFIX 0x04100000
#define PLD_R12 0xe5800000

#define TARGET_BITS 0x03e00000
#define BASE_BITS 0x001f0000
#define D_BITS 0xffff
#define DS_BITS 0xfffc
#define PREFIX_BITS 0x3ffff
#define BRANCH_BITS 0x03fffffc

#define TOC_BIAS 0x8000
#define LONGEST_DETOUR 24 /* instructions that are passed over in search of a known one */

static uint64_t low_half(uint32_t word)
{
    return (uint64_t)sign_extend(word, 16);
}

static uint64_t high_half(uint32_t word)
{
    return low_half(word) << 16;
}

/* A value counts once two prologues in a row give it, since data may look like one. */
static void note_toc(struct plt_context *context, uint64_t toc)
{
    bool confirmed = toc == context->last_base_seen;

    if (confirmed && (context->bases_confirmed == 0 || toc != context->base)) {
        context->base = toc;
        context->bases_confirmed++;
    } else if (!context->base) {
        context->base = toc;
    }
    context->last_base_seen = toc;
}

/* addis r2, r12, HIGH or lis r2, HIGH; then addi r2, r2, LOW */
static void survey(struct plt_context *context, struct span bytes, uint64_t vaddr)
{
    struct cursor code = cursor_over(bytes, context->big_endian);

    while (cursor_left(&code) >= 8) {
        uint64_t here = vaddr + code.position;
        uint32_t high = cursor_u32(&code);
        uint32_t low;
        bool relative = (high & ~D_BITS) == ADDIS(2, 12);

        if ((relative || (high & ~D_BITS) == ADDIS(2, 0)) &&
            code_take_masked(&code, ADDI(2, 2), D_BITS, &low))
            note_toc(context, (relative ? here : 0) + high_half(high) + low_half(low));
    }
}

/* 0 when it is not known, or there are several: a stub does not say which one it is for. */
static uint64_t toc_of(const struct plt_context *context)
{
    if (context->base)
        return context->bases_confirmed <= 1 ? context->base : 0;

    /* ELFv1 has no such prologues. A .got that 16 bits can span has one TOC. */
    return context->got && context->got_size <= 2 * (uint64_t)TOC_BIAS ? context->got + TOC_BIAS
                                                                       : 0;
}

/* Leaves the slot's value in r12. */
static bool take_load(const struct plt_context *context, struct cursor *code, uint64_t vaddr,
                      uint64_t *slot)
{
    uint64_t registers[32] = {[2] = toc_of(context), [12] = code->position == 0 ? vaddr : 0};
    uint32_t first;
    uint32_t second;

    /* A prefixed instruction must not cross 64 bytes. mold leaves room in every stub. */
    if (code->position > 0 || vaddr % 64 == 60)
        code_take_word(code, NOP);

    if (code_take_masked(code, PLD_PREFIX, PREFIX_BITS, &first)) {
        if (!code_take_masked(code, PLD_R12, D_BITS, &second))
            return false;

        uint64_t distance = (uint64_t)(first & PREFIX_BITS) << 16 | (second & D_BITS);

        *slot = vaddr + code->position - 8 + (uint64_t)sign_extend(distance, 34);
        return true;
    }

    if (code_take_word(code, MFLR(12)) && code_take_word(code, BCL_NEXT)) {
        registers[11] = vaddr + code->position;
        if (!code_take_word(code, MFLR(11)) || !code_take_word(code, MTLR(12)))
            return false;
    }

    if (code_take_masked(code, ADDIS(0, 0), TARGET_BITS | BASE_BITS | D_BITS, &first)) {
        uint64_t base = registers[first >> 16 & 31];

        registers[first >> 21 & 31] = base ? base + high_half(first) : 0;
    }
    if (!code_take_masked(code, LD(12, 0), BASE_BITS | DS_BITS, &second))
        return false;

    *slot = registers[second >> 16 & 31] + low_half(second);
    return registers[second >> 16 & 31] != 0;
}

static bool take_through(struct cursor *code, uint32_t instruction)
{
    for (unsigned i = 0; i < LONGEST_DETOUR && !code->failed; i++) {
        if (cursor_u32(code) == instruction)
            return true;
    }
    return false;
}

/* Everything before the branch. ELFv1 loads the callee's TOC too, after the address if threaded. */
static bool take_target(const struct plt_context *context, struct cursor *code, uint64_t vaddr,
                        uint64_t *slot)
{
    if (!take_load(context, code, vaddr, slot) || !code_take_word(code, MTCTR_R12))
        return false;

    if (code_take_word(code, XOR_R11_R12_R12) || code_take_word(code, XOR_R2_R12_R12))
        code_take_any(code, 4);
    code_take_masked(code, LD(2, 0), BASE_BITS | DS_BITS, NULL);
    return true;
}

static bool take_stub(const struct plt_context *context, struct cursor *code, uint64_t vaddr,
                      uint64_t *slot)
{
    code_take_masked(code, STD(2, 1), DS_BITS, NULL);
    if (!take_target(context, code, vaddr, slot))
        return false;

    if (code_take_word(code, CMPLDI_R2_0))
        return code_take_word(code, BNECTR) && code_take_masked(code, BRANCH, BRANCH_BITS, NULL);
    return code_take_word(code, BCTR);
}

/* The stub of __tls_get_addr_opt first tries a short cut, and may save registers around its call.
 */
static bool take_tls_stub(const struct plt_context *context, struct cursor *code, uint64_t vaddr,
                          uint64_t *slot)
{
    if (!code_take_masked(code, LD(0, 3), TARGET_BITS, NULL) ||
        !code_take_word(code, LD(12, 3) | 8) || !code_take_any(code, 12) ||
        !code_take_word(code, BEQLR))
        return false;

    for (unsigned i = 0; i < LONGEST_DETOUR && code_take_any(code, 4); i++) {
        struct cursor call = *code;

        if (take_target(context, &call, vaddr, slot)) {
            *code = call;
            return code_take_word(code, BCTR) ||
                   (code_take_word(code, BCTRL) && take_through(code, BLR));
        }
    }
    return false;
}

static bool take_branch_to_start(struct cursor *code)
{
    return code_take_word(code, BRANCH | (-(uint32_t)code->position & BRANCH_BITS));
}

/* The resolver, perhaps a word of data, and for each slot a branch back to the resolver. */
static bool take_glink(struct cursor *code)
{
    code_take_masked(code, STD(2, 1), DS_BITS, NULL);
    if (!code_take_word(code, MFLR(0)) || !code_take_word(code, BCL_NEXT) ||
        !take_through(code, BCTR))
        return false;

    if (!take_branch_to_start(code) && !(code_take_any(code, 8) && take_branch_to_start(code)))
        return false;

    while (take_branch_to_start(code))
        continue;
    return true;
}

static bool decode(struct plt_context *context, struct cursor *code, uint64_t vaddr,
                   struct plt_piece *piece)
{
    struct cursor start = *code;

    piece->is_stub = take_stub(context, code, vaddr, &piece->slot);
    if (piece->is_stub)
        return true;

    *code = start;
    piece->is_stub = take_tls_stub(context, code, vaddr, &piece->slot);
    if (piece->is_stub)
        return true;

    *code = start;
    return take_glink(code);
}

static const struct slot_relocation relocations[] = {
    SLOT_RELOCATION(R_PPC64_JMP_SLOT, SLOT_JUMP),
    SLOT_RELOCATION(R_PPC64_GLOB_DAT, SLOT_DATA),
    SLOT_RELOCATION(R_PPC64_IRELATIVE, SLOT_IFUNC),
    SLOT_RELOCATION(R_PPC64_JMP_IREL, SLOT_IFUNC),
    {0},
};

const struct plt_decoder plt_decoder_ppc64 = {
    .relocations = relocations,
    .alignment = 4,
    .stubs_in_text = true,
    .survey = survey,
    .decode = decode,
};
