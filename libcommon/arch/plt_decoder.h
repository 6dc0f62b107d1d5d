/*
 * How an architecture's linkers lay out a PLT. A decoder knows whole forms, padding included, and
 * says which GOT slot a stub jumps through. It knows nothing of relocations or names.
 */
#pragma once

#include "base/cursor.h"

/* What a decoder needs to know of the file. A vaddr that is not known is 0. */
struct plt_context {
    uint16_t machine;
    bool big_endian;
    uint32_t flags;
    uint64_t pltgot;        /* DT_PLTGOT */
    uint64_t got, got_size; /* the .got section */

    /* The decoder's own notes on the register that stubs count from: %ebx, or ppc64's TOC. */
    uint64_t base, last_base_seen;
    unsigned bases_confirmed;
};

struct plt_piece {
    bool is_stub; /* or else code that serves lazy binding */
    uint64_t slot;
    const char *landing_pad;
};

enum slot_kind { SLOT_JUMP, SLOT_DATA, SLOT_IFUNC };

struct slot_relocation {
    uint32_t type;
    enum slot_kind kind;
    const char *name;
};

#define SLOT_RELOCATION(type, kind)                                                                \
    {                                                                                              \
        type, kind, #type                                                                          \
    }

struct plt_decoder {
    const struct slot_relocation *relocations; /* ends with type 0 */
    unsigned alignment;                        /* of every piece */
    bool stubs_in_text;                        /* they have no section of their own */

    /* Optional: is shown all the code, before any of it is decoded. */
    void (*survey)(struct plt_context *context, struct span code, uint64_t vaddr);

    /* Takes the piece at the start of `code`, which lies at `vaddr`, and fills a zeroed `piece`. */
    bool (*decode)(struct plt_context *context, struct cursor *code, uint64_t vaddr,
                   struct plt_piece *piece);
};

extern const struct plt_decoder plt_decoder_x86_64, plt_decoder_i386, plt_decoder_aarch64,
    plt_decoder_arm, plt_decoder_riscv, plt_decoder_s390, plt_decoder_ppc64;

/* The code_take_ functions consume what matches, and otherwise leave the cursor as it was. */

static inline bool code_take_bytes(struct cursor *code, const char *bytes, size_t size)
{
    if (cursor_left(code) < size || memcmp(code->bytes.data + code->position, bytes, size) != 0)
        return false;

    code->position += size;
    return true;
}

#define CODE_TAKE(code, literal) code_take_bytes((code), (literal), sizeof(literal) - 1)

/* A 32-bit instruction that is `opcode` but for the bits of `operands`. `word` may be NULL. */
static inline bool code_take_masked(struct cursor *code, uint32_t opcode, uint32_t operands,
                                    uint32_t *word)
{
    struct cursor after = *code;
    uint32_t found = cursor_u32(&after);

    if (after.failed || (found & ~operands) != opcode)
        return false;

    if (word)
        *word = found;
    *code = after;
    return true;
}

static inline bool code_take_word(struct cursor *code, uint32_t instruction)
{
    return code_take_masked(code, instruction, 0, NULL);
}

/* Any `size` bytes, such as an operand that does not matter. */
static inline bool code_take_any(struct cursor *code, size_t size)
{
    if (cursor_left(code) < size)
        return false;

    code->position += size;
    return true;
}
