#include "arch/prologue.h"

#include "base/memory.h"

#define LINK 14
#define THUMB_FRAME_POINTER 7
#define ARM_FRAME_POINTER 11

/* Before its push, a function makes room for the arguments that came in registers. */
#define MOST_ARGUMENT_BYTES 16
#define MOST_BYTES_BEFORE_PUSH 24

enum effect {
    DOES_OTHER,
    PUSHES,
    MAKES_ROOM,
    SETS_FRAME_POINTER,
    MOVES_SP_OTHERWISE,
    ENDS_PROLOGUE
};

struct instruction {
    enum effect effect;
    uint32_t operand; /* a bit for each register, or a number of bytes */
};

static uint32_t rotate_right(uint32_t value, unsigned bits)
{
    return value >> bits % 32 | value << -bits % 32;
}

static struct instruction decode_arm(uint32_t word)
{
    uint32_t constant = rotate_right(word & 0xff, 2 * (word >> 8 & 0xf));

    if (word >> 16 == 0xe92d)
        return (struct instruction){PUSHES, word & 0xffff};
    if ((word & 0xffff0fff) == 0xe52d0004)
        return (struct instruction){PUSHES, 1U << (word >> 12 & 0xf)};
    if ((word & 0xffbf0e00) == 0xed2d0a00)
        return (struct instruction){MAKES_ROOM, 4 * (word & 0xff)};
    if (word >> 12 == 0xe24dd)
        return (struct instruction){MAKES_ROOM, constant};
    if (word >> 12 == 0xe28db || word == 0xe1a0b00d)
        return (struct instruction){SETS_FRAME_POINTER, word == 0xe1a0b00d ? 0 : constant};

    /* bl and blx; pop; add sp */
    if (word >> 24 == 0xeb || word >> 25 == 0x7d || word >> 4 == 0xe12fff3 ||
        word >> 16 == 0xe8bd || word >> 12 == 0xe28dd)
        return (struct instruction){ENDS_PROLOGUE};

    /* Any other arithmetic into sp, and any other store that moves it */
    if ((word & 0xfc00f000) == 0xe000d000 || (word & 0xf12f0000) == 0xe12d0000)
        return (struct instruction){MOVES_SP_OTHERWISE};
    return (struct instruction){DOES_OTHER};
}

static struct instruction decode_wide_thumb(uint32_t first, uint32_t second)
{
    uint32_t plain = (first & 0x400) << 1 | (second & 0x7000) >> 4 | (second & 0xff);
    uint32_t modified = plain < 0x400 ? plain : rotate_right(0x80 | (plain & 0x7f), plain >> 7);
    bool is_arithmetic = (first & 0xf800) == 0xf000 && !(second & 0x8000);
    unsigned target = second >> 8 & 0xf;

    if (first == 0xe92d)
        return (struct instruction){PUSHES, second};
    if (first == 0xf84d && (second & 0xfff) == 0xd04)
        return (struct instruction){PUSHES, 1U << (second >> 12)};
    if ((first & 0xffbf) == 0xed2d)
        return (struct instruction){MAKES_ROOM, 4 * (second & 0xff)};
    if (is_arithmetic && target == 13 && (first & 0x3ff) == 0x1ad)
        return (struct instruction){MAKES_ROOM, modified};
    if (is_arithmetic && target == 13 && (first & 0x3ff) == 0x2ad)
        return (struct instruction){MAKES_ROOM, plain};

    /* bl and blx; pop; add sp */
    if (((first & 0xf800) == 0xf000 && (second & 0xc000) == 0xc000) || first == 0xe8bd ||
        (is_arithmetic && target == 13 && (first & 0xff) == 0x0d))
        return (struct instruction){ENDS_PROLOGUE};

    if (((is_arithmetic || (first & 0xfe00) == 0xea00) && target == 13) || first == 0xe96d)
        return (struct instruction){MOVES_SP_OTHERWISE};
    return (struct instruction){DOES_OTHER};
}

static struct instruction decode_thumb(uint32_t half)
{
    if ((half & 0xfe00) == 0xb400)
        return (struct instruction){PUSHES, (half & 0xff) | (half & 0x100 ? 1U << LINK : 0)};
    if ((half & 0xff80) == 0xb080)
        return (struct instruction){MAKES_ROOM, 4 * (half & 0x7f)};
    if (half >> 8 == 0xaf || half == 0x466f)
        return (struct instruction){SETS_FRAME_POINTER, half == 0x466f ? 0 : 4 * (half & 0xff)};

    /* blx; pop; add sp */
    if ((half & 0xff87) == 0x4780 || (half & 0xfe00) == 0xbc00 || (half & 0xff80) == 0xb000)
        return (struct instruction){ENDS_PROLOGUE};

    /* mov and add into sp */
    return (struct instruction){(half & 0xfd87) == 0x4485 ? MOVES_SP_OTHERWISE : DOES_OTHER};
}

static struct instruction decode(struct cursor *code, bool is_thumb)
{
    if (!is_thumb)
        return decode_arm(cursor_u32(code));

    uint32_t first = cursor_u16(code);

    return first >= 0xe800 ? decode_wide_thumb(first, cursor_u16(code)) : decode_thumb(first);
}

static void push(struct prologue *prologue, uint32_t registers)
{
    for (unsigned number = COUNT_OF(prologue->saved); number-- > 0;) {
        prologue->size += registers >> number & 1 ? 4 : 0;
        if (registers >> number & 1 && !prologue->saved[number])
            prologue->saved[number] = prologue->size;
    }
}

/* ARM code starts with instructions whose condition is "always". */
static bool looks_like_thumb(struct span code)
{
    return code.size % 4 || (code.size >= 4 && code.data[3] >> 4 != 0xe) ||
           (code.size >= 8 && code.data[7] >> 4 != 0xe);
}

static void read_prologue(struct span code, enum code_mode mode, struct prologue *prologue)
{
    struct cursor cursor = cursor_over(code, false);
    bool is_thumb = mode == MODE_UNKNOWN ? looks_like_thumb(code) : mode == MODE_BIT_SET;

    for (unsigned count = 0; count < MOST_PROLOGUE_INSTRUCTIONS && cursor_left(&cursor); count++) {
        struct instruction instruction = decode(&cursor, is_thumb);

        prologue->is_size_unknown = instruction.effect == MOVES_SP_OTHERWISE;
        if (instruction.effect == ENDS_PROLOGUE || prologue->is_size_unknown)
            return;

        if (instruction.effect == PUSHES) {
            push(prologue, instruction.operand);
        } else if (instruction.effect == MAKES_ROOM) {
            prologue->size += instruction.operand;
        } else if (instruction.effect == SETS_FRAME_POINTER) {
            prologue->frame_pointer = is_thumb ? THUMB_FRAME_POINTER : ARM_FRAME_POINTER;
            prologue->size_above_frame_pointer = prologue->size - instruction.operand;
        }
    }
}

static bool find_prologue(struct span code, enum code_mode mode, size_t *start)
{
    bool is_thumb = mode == MODE_BIT_SET;
    size_t step = is_thumb ? 2 : 4;
    size_t push_at = SIZE_MAX;

    for (size_t end = code.size; end >= step; end -= step) {
        struct cursor cursor = cursor_over(span_from(code, end - step), false);
        struct instruction instruction = decode(&cursor, is_thumb);
        bool pushes = instruction.effect == PUSHES;

        if (push_at == SIZE_MAX) {
            if (pushes && instruction.operand >> LINK == 1)
                *start = push_at = end - step;
        } else if (push_at - (end - step) > MOST_BYTES_BEFORE_PUSH ||
                   instruction.effect == ENDS_PROLOGUE) {
            break;
        } else if ((pushes && instruction.operand <= 0xf) ||
                   (instruction.effect == MAKES_ROOM &&
                    instruction.operand <= MOST_ARGUMENT_BYTES)) {
            *start = end - step;
        }
    }
    return push_at != SIZE_MAX;
}

const struct prologue_reader arm_prologues = {read_prologue, find_prologue};
