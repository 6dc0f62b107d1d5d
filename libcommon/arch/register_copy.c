#include "arch/register_copy.h"

#include <elf.h>

#define AARCH64_V0 64

static bool holds(struct span code, bool big_endian, size_t size, size_t step, uint32_t instruction)
{
    for (size_t at = 0; at + size <= code.size; at += step) {
        struct cursor cursor = cursor_over(span_from(code, at), big_endian);

        if (cursor_uint(&cursor, size) == instruction)
            return true;
    }
    return false;
}

/* mov, of 64 or 32 bits. The second needs no prefix among the first eight registers. */
static bool x86_64_copies(struct span code, uint32_t from, uint32_t to)
{
    static const uint8_t encodings[16] = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    uint32_t source = encodings[from];
    uint32_t target = encodings[to];
    uint32_t move = 0x89c0 | (source & 7) << 3 | (target & 7);
    uint32_t prefix = 0x40 | source >> 3 << 2 | target >> 3;

    return holds(code, true, 3, 1, (prefix | 8) << 16 | move) ||
           (prefix == 0x40 ? holds(code, true, 2, 1, move)
                           : holds(code, true, 3, 1, prefix << 16 | move));
}

/* fmov of a double or a float, and mov of a vector */
static bool aarch64_copies_float(struct span code, uint32_t from, uint32_t to)
{
    return holds(code, false, 4, 4, 0x1e604000 | from << 5 | to) ||
           holds(code, false, 4, 4, 0x1e204000 | from << 5 | to) ||
           holds(code, false, 4, 4, 0x4ea01c00 | from << 16 | from << 5 | to);
}

bool code_copies_register(uint16_t machine, bool big_endian, struct span code, uint32_t from,
                          uint32_t to)
{
    if (machine == EM_AARCH64 && from - AARCH64_V0 < 32 && to - AARCH64_V0 < 32)
        return aarch64_copies_float(code, from - AARCH64_V0, to - AARCH64_V0);
    if ((from | to) >=
        (machine == EM_AARCH64 || machine == EM_RISCV || machine == EM_PPC64 ? 32 : 16))
        return false;

    switch (machine) {
    case EM_X86_64:
        return x86_64_copies(code, from, to);
    case EM_386:
        return (from | to) < 8 && holds(code, true, 2, 1, 0x89c0 | from << 3 | to);
    case EM_AARCH64: /* mov, of x or w */
        return holds(code, false, 4, 4, 0xaa0003e0 | from << 16 | to) ||
               holds(code, false, 4, 4, 0x2a0003e0 | from << 16 | to);
    case EM_ARM: /* mov, in ARM and in Thumb code */
        return holds(code, false, 4, 4, 0xe1a00000 | to << 12 | from) ||
               holds(code, false, 2, 2, 0x4600 | (to & 8) << 4 | from << 3 | (to & 7));
    case EM_RISCV: /* c.mv, mv */
        return holds(code, false, 2, 2, 0x8002 | to << 7 | from << 2) ||
               holds(code, false, 4, 2, 0x13 | to << 7 | from << 15);
    case EM_S390: /* lgr, lr */
        return holds(code, true, 4, 2, 0xb9040000 | to << 4 | from) ||
               holds(code, true, 2, 2, 0x1800 | to << 4 | from);
    case EM_PPC64: /* mr */
        return holds(code, big_endian, 4, 4, 0x7c000378 | from << 21 | to << 16 | from << 11);
    default:
        return false;
    }
}
