/* What an index says of an address or a name. The texts are borrowed from the index. */
#pragma once

#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "elf/symbol_set.h"

struct index_symbol {
    struct text name; /* unknown when there is no symbol */
    struct text version;
    uint64_t vaddr, size;
    enum symbol_type type;
};

/* Any part may be unknown, which for the numbers is 0. */
struct frame {
    struct text function, source;
    uint32_t line, column, discriminator;

    /* DWARF gives some inlined C++ functions only a bare name. This much "ns::" was put before it.
     */
    uint32_t qualifier_size;
};

/* Where a frame's function is declared, and where its code starts. */
struct frame_detail {
    struct text start_source;
    uint32_t start_line;
    bool has_start_vaddr;
    uint64_t start_vaddr;
};

/* It starts as zeros. Its arrays grow to the deepest answer, so one serves many lookups. */
struct resolution {
    struct index_symbol symbol;
    struct frame *frames; /* the innermost first; at most LIMIT_NESTING */
    size_t frame_count, capacity;

    /* Under VARIANT_DETAILS, where there are frames and the DWARF has their functions. */
    bool has_details;
    struct frame_detail *details;
};

void resolution_deinit(struct resolution *resolution);
void resolution_grow(struct resolution *resolution);

#define AUTO_RESOLUTION CLEANUP(resolution_deinit)

/* One more frame, further out and uninitialised. The earlier ones may move. */
static inline struct frame *resolution_add_frame(struct resolution *resolution)
{
    if (resolution->frame_count == resolution->capacity)
        resolution_grow(resolution);
    return &resolution->frames[resolution->frame_count++];
}

/* A jump from one function to another. With neither target, it may lead anywhere. */
struct tail_call {
    uint64_t vaddr;  /* of some byte of the jump, or 0 */
    uint64_t target; /* or 0 */
    struct text target_name;
};

/* It starts as zeros, and may serve many lookups. The caller frees `items`. */
struct function_tail_calls {
    uint32_t unit, function; /* numbers that tell it from the others; 0 where there is no DWARF */
    struct tail_call *items;
    size_t count, capacity;
};

/*
 * What one lookup found, which spares the next most of its work if it is nearby. All zero knows
 * nothing. It serves one thread, and one index.
 */
struct index_hint {
    uint64_t symbol_reach; /* how far from its vaddr `symbol` is the answer */
    struct index_symbol symbol;

    uint64_t unit_start, unit_reach;
    uint32_t unit_block;

    size_t symbol_chunk, row_chunk;
};

/* Where the last search by name ended, so that the next namesake is one step on. It may be zero. */
struct name_hint {
    size_t match, row;
};

static inline bool resolution_is_known(const struct resolution *resolution)
{
    return resolution->symbol.name.data || resolution->frame_count;
}
