/* The PLT of s390x. */
#include "arch/elf_names.h"
#include "arch/plt_decoder.h"

#define LARL_R1 "\xc0\x10"
#define LG_R1_FROM_R1 "\xe3\x10\x10\x00\x00\x04"
#define LGFI_R0 "\xc0\x01"
#define BR_R1 "\x07\xf1"
#define BASR_R0_R1 "\x0d\x01"
#define SAVE_R1 "\xe3\x10\xf0\x38\x00\x24"
#define SAVE_R0 "\xe3\x00\xf0\x38\x00\x24"
#define SGR_R0_R1 "\xb9\x09\x00\x01" /* mold 2 works out the index from the return address */
#define LAZY_TAIL "\x0d\x10\xe3\x10\x10\x0c\x00\x14\xc0\xf4" /* basr; lgf; jg */
#define HEADER_END "\xd2\x07\xf0\x30\x10\x08\xe3\x10\x10\x10\x00\x04" BR_R1

#define LARGEST_HEADER_SIZE 48

static bool take_padding(struct cursor *code)
{
    while (code->position % 16 && (CODE_TAKE(code, "\x07\x00") || CODE_TAKE(code, "\x00\x00")))
        continue;
    return code->position % 16 == 0;
}

static bool take_header(struct cursor *code)
{
    if (!CODE_TAKE(code, SAVE_R1) && !CODE_TAKE(code, SAVE_R0) && !CODE_TAKE(code, SGR_R0_R1))
        return false;

    while (code->position < LARGEST_HEADER_SIZE && code_take_any(code, 2)) {
        if (CODE_TAKE(code, HEADER_END))
            return take_padding(code);
    }
    return false;
}

static bool decode(struct plt_context *context, struct cursor *code, uint64_t vaddr,
                   struct plt_piece *piece)
{
    (void)context;
    if (!CODE_TAKE(code, LARL_R1))
        return take_header(code);

    piece->is_stub = true;
    piece->slot = vaddr + (uint64_t)sign_extend(cursor_u32(code), 32) * 2;

    if (!CODE_TAKE(code, LG_R1_FROM_R1))
        return false;
    if (CODE_TAKE(code, LGFI_R0))
        code_take_any(code, 4);
    if (!CODE_TAKE(code, BR_R1) && !CODE_TAKE(code, BASR_R0_R1))
        return false;

    return CODE_TAKE(code, LAZY_TAIL) ? code_take_any(code, 8) : take_padding(code);
}

static const struct slot_relocation relocations[] = {
    SLOT_RELOCATION(R_390_JMP_SLOT, SLOT_JUMP),
    SLOT_RELOCATION(R_390_GLOB_DAT, SLOT_DATA),
    SLOT_RELOCATION(R_390_IRELATIVE, SLOT_IFUNC),
    {0},
};

const struct plt_decoder plt_decoder_s390 = {
    .relocations = relocations,
    .alignment = 4,
    .decode = decode,
};
