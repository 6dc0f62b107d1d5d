/* The GOT slots that a stub may jump through, each with its relocation. It borrows from the file.
 */
#pragma once

#include "arch/plt_decoder.h"
#include "elf/symbol_table.h"

struct plt_slot {
    const struct slot_relocation *relocation;
    uint32_t symbol;   /* in the dynamic table */
    uint64_t resolver; /* for SLOT_IFUNC */
    bool has_stub;     /* for the caller to set */
};

struct plt_slots {
    struct plt_slot *items;
    size_t count, capacity;
    struct number_map places; /* from a slot's vaddr to its position plus one */
};

/* The file's architecture must have a decoder. */
void plt_slots_init(struct plt_slots *slots, const struct elf_file *binary);
void plt_slots_deinit(struct plt_slots *slots);

/* NULL when no relocation fills that vaddr with a function. */
struct plt_slot *plt_slots_find(const struct plt_slots *slots, uint64_t vaddr);
