/* The PLT of 32-bit ARM. An instruction reads pc as its own address plus 8, or in Thumb plus 4. */
#include <elf.h>

#include "arch/plt_decoder.h"

#define ADD_IP_PC_IMMEDIATE 0xe28fc000
#define ADD_IP_IP_IMMEDIATE 0xe28cc000
#define LDR_PC_IP_IMMEDIATE 0xe5bcf000
#define LDR_IP_LITERAL 0xe59fc004
#define ADD_IP_IP_PC 0xe08cc00f
#define LDR_PC_IP 0xe59cf000
#define PUSH_LR 0xe52de004
#define NOP 0xe320f000
#define LLD_TRAP 0xd4d4d4d4
#define IMM12_BITS 0xfff

#define THUMB_BX_PC 0x4778
#define THUMB_MOVW 0xf240
#define THUMB_MOVT 0xf2c0

#define HEADER_SIZE 32
#define STUB_SIZE 16

/* The instructions end with 0. */
static bool take_all(struct cursor *code, size_t size, const uint32_t *instructions)
{
    struct cursor after = *code;

    for (; *instructions; instructions++) {
        if (cursor_uint(&after, size) != *instructions)
            return false;
    }
    *code = after;
    return true;
}

#define TAKE_THUMB(code, ...) take_all((code), 2, (const uint32_t[]){__VA_ARGS__, 0})
#define TAKE_ARM(code, ...) take_all((code), 4, (const uint32_t[]){__VA_ARGS__, 0})

static uint32_t rotated_immediate(uint32_t instruction)
{
    uint32_t value = instruction & 0xff;
    unsigned rotation = (instruction >> 8 & 0xf) * 2;

    return rotation ? value >> rotation | value << (32 - rotation) : value;
}

/* add ip, pc, #A; then one or two of add ip, ip, #B; then ldr pc, [ip, #C]! */
static bool take_additions(struct cursor *code, uint64_t vaddr, uint64_t *slot)
{
    uint32_t word;

    *slot = vaddr + code->position + 8;
    if (!code_take_masked(code, ADD_IP_PC_IMMEDIATE, IMM12_BITS, &word))
        return false;

    *slot += rotated_immediate(word);
    for (int i = 0; i < 2 && code_take_masked(code, ADD_IP_IP_IMMEDIATE, IMM12_BITS, &word); i++)
        *slot += rotated_immediate(word);

    if (!code_take_masked(code, LDR_PC_IP_IMMEDIATE, IMM12_BITS, &word))
        return false;

    *slot += word & IMM12_BITS;
    return true;
}

/* movw or movt, to ip. */
static bool take_thumb_move(struct cursor *code, uint16_t opcode, uint32_t *value)
{
    struct cursor after = *code;
    uint32_t first = cursor_u16(&after);
    uint32_t second = cursor_u16(&after);

    if ((first & 0xfbf0) != opcode || (second & 0x8f00) != 0x0c00)
        return false;

    *value = (first & 0xf) << 12 | (first & 0x400) << 1 | (second & 0x7000) >> 4 | (second & 0xff);
    *code = after;
    return true;
}

static bool take_stub(const struct plt_context *context, struct cursor *code, uint64_t vaddr,
                      uint64_t *slot)
{
    uint32_t low;
    uint32_t high;

    /* For a core without ARM mode: movw; movt; add ip, pc; ldr.w pc, [ip]; and a filler. */
    if (take_thumb_move(code, THUMB_MOVW, &low)) {
        if (!take_thumb_move(code, THUMB_MOVT, &high))
            return false;

        *slot = vaddr + 12 + (high << 16 | low);
        return TAKE_THUMB(code, 0x44fc, 0xf8dc, 0xf000) && code_take_any(code, 2);
    }

    if (TAKE_ARM(code, LDR_IP_LITERAL, ADD_IP_IP_PC, LDR_PC_IP)) {
        code->big_endian = context->big_endian;
        *slot = vaddr + 12 + cursor_u32(code);
        return !code->failed;
    }

    /* A Thumb caller that cannot change mode itself enters four bytes early. */
    if (TAKE_THUMB(code, THUMB_BX_PC))
        code_take_any(code, 2);
    return take_additions(code, vaddr, slot);
}

static bool take_header(struct cursor *code)
{
    if (TAKE_THUMB(code, 0xb500, 0xf8df, 0xe008, 0x44fe, 0xf85e, 0xff08) ||
        TAKE_ARM(code, PUSH_LR, 0xe59fe004, 0xe08fe00e, 0xe5bef008))
        return code_take_any(code, 4);

    return code_take_word(code, PUSH_LR) && code_take_masked(code, 0xe28fe000, IMM12_BITS, NULL) &&
           code_take_masked(code, 0xe28ee000, IMM12_BITS, NULL) &&
           code_take_masked(code, 0xe5bef000, IMM12_BITS, NULL);
}

static bool take_tls_trampoline(struct cursor *code)
{
    if (TAKE_ARM(code, 0xe52d2004, 0xe59f200c, 0xe59f100c, 0xe79f2002, 0xe081100f, 0xe12fff12))
        return code_take_any(code, 8);
    return TAKE_ARM(code, 0xe08e0000, 0xe5901004, 0xe12fff11);
}

static bool decode(struct plt_context *context, struct cursor *code, uint64_t vaddr,
                   struct plt_piece *piece)
{
    code->big_endian = context->big_endian && !(context->flags & EF_ARM_BE8);

    struct cursor start = *code;

    piece->is_stub = take_stub(context, code, vaddr, &piece->slot);
    if (!piece->is_stub) {
        *code = start;
        if (!take_tls_trampoline(code) && !take_header(code))
            return false;
    }

    while (code->position < (piece->is_stub ? STUB_SIZE : HEADER_SIZE) &&
           (code_take_word(code, LLD_TRAP) || code_take_word(code, NOP) || code_take_word(code, 0)))
        continue;
    return true;
}

static const struct slot_relocation relocations[] = {
    SLOT_RELOCATION(R_ARM_JUMP_SLOT, SLOT_JUMP),
    SLOT_RELOCATION(R_ARM_GLOB_DAT, SLOT_DATA),
    SLOT_RELOCATION(R_ARM_IRELATIVE, SLOT_IFUNC),
    {0},
};

const struct plt_decoder plt_decoder_arm = {
    .relocations = relocations,
    .alignment = 4,
    .decode = decode,
};
