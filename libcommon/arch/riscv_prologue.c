#include "arch/prologue.h"

#include "base/memory.h"

enum { LINK = 1, SP = 2, FRAME_POINTER = 8 };

/* How far a store of the link register may be from the instruction that made room for it. */
#define MOST_BYTES_TO_STORE 160

enum effect { DOES_OTHER, ADDS_TO_SP, STORES, SETS_FRAME_POINTER, MOVES_SP_OTHERWISE, CALLS };

struct instruction {
    enum effect effect;
    int32_t distance; /* from sp */
    unsigned stored;
};

static int32_t as_signed(uint32_t value, unsigned bits)
{
    return (int32_t)sign_extend(value, bits);
}

static struct instruction decode_compressed(uint32_t half)
{
    /* c.addi sp; c.addi16sp */
    if ((half & 0xef83) == 0x0101)
        return (struct instruction){ADDS_TO_SP,
                                    as_signed((half >> 7 & 0x20) | (half >> 2 & 0x1f), 6)};
    if ((half & 0xef83) == 0x6101)
        return (struct instruction){
            ADDS_TO_SP, as_signed((half >> 3 & 0x200) | (half >> 2 & 0x10) | (half << 1 & 0x40) |
                                      (half << 4 & 0x180) | (half << 3 & 0x20),
                                  10)};

    /* c.sdsp; c.addi4spn s0 */
    if ((half & 0xe003) == 0xe002)
        return (struct instruction){STORES, (int32_t)((half >> 7 & 0x38) | (half >> 1 & 0x1c0)),
                                    half >> 2 & 0x1f};
    if ((half & 0xe01f) == 0 && half)
        return (struct instruction){SETS_FRAME_POINTER,
                                    (int32_t)((half >> 7 & 0x30) | (half >> 1 & 0x3c0) |
                                              (half >> 4 & 4) | (half >> 2 & 8))};

    /* c.jalr; c.mv and c.add into sp */
    if ((half & 0xf07f) == 0x9002)
        return (struct instruction){CALLS};
    return (struct instruction){(half & 0xef83) == 0x8102 ? MOVES_SP_OTHERWISE : DOES_OTHER};
}

static struct instruction decode(struct cursor *code)
{
    uint32_t word = cursor_u16(code);

    if ((word & 3) != 3)
        return decode_compressed(word);
    word |= (uint32_t)cursor_u16(code) << 16;

    unsigned opcode = word & 0x7f;
    unsigned target = word >> 7 & 0x1f;

    /* addi from sp; sd at sp */
    if ((word & 0xff07f) == 0x10013 && (target == SP || target == FRAME_POINTER))
        return (struct instruction){target == SP ? ADDS_TO_SP : SETS_FRAME_POINTER,
                                    as_signed(word >> 20, 12)};
    if ((word & 0xff07f) == 0x13023)
        return (struct instruction){STORES, as_signed((word >> 25) << 5 | target, 12),
                                    word >> 20 & 0x1f};

    if ((opcode == 0x6f || opcode == 0x67) && target)
        return (struct instruction){CALLS};
    return (struct instruction){
        (opcode == 0x13 || opcode == 0x33) && target == SP ? MOVES_SP_OTHERWISE : DOES_OTHER};
}

static void read_prologue(struct span code, enum code_mode mode, struct prologue *prologue)
{
    struct cursor cursor = cursor_over(code, false);

    (void)mode;
    for (unsigned count = 0; count < MOST_PROLOGUE_INSTRUCTIONS && cursor_left(&cursor); count++) {
        struct instruction instruction = decode(&cursor);
        uint32_t depth = prologue->size - (uint32_t)instruction.distance;

        prologue->is_size_unknown = instruction.effect == MOVES_SP_OTHERWISE;
        if (instruction.effect == CALLS || prologue->is_size_unknown ||
            (instruction.effect == ADDS_TO_SP && instruction.distance > 0))
            return;

        if (instruction.effect == ADDS_TO_SP) {
            prologue->size = depth;
        } else if (instruction.effect == SETS_FRAME_POINTER && depth == 0) {
            prologue->frame_pointer = FRAME_POINTER;
        } else if (instruction.effect == STORES &&
                   (instruction.stored == LINK || instruction.stored == FRAME_POINTER) &&
                   !prologue->saved[instruction.stored]) {
            prologue->saved[instruction.stored] = depth;
        }
    }
}

/* Halves of longer instructions look like anything, so the store must fit the room that was made.
 */
static bool find_prologue(struct span code, enum code_mode mode, size_t *start)
{
    for (size_t end = code.size; end >= 2; end -= 2) {
        struct span rest = span_from(code, end - 2);
        struct cursor cursor = cursor_over(rest, false);
        struct instruction instruction = decode(&cursor);
        struct prologue prologue = {0};

        if (instruction.effect != ADDS_TO_SP || instruction.distance >= 0)
            continue;

        read_prologue(span_part(rest, 0, MIN_OF(rest.size, MOST_BYTES_TO_STORE)), mode, &prologue);
        *start = end - 2;
        if (prologue.saved[LINK] && prologue.saved[LINK] <= (uint32_t)-instruction.distance)
            return true;
    }
    return false;
}

const struct prologue_reader riscv_prologues = {read_prologue, find_prologue};
