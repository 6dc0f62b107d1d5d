/*
 * The functions of a kernel's image, by their distance from one of its symbols, the anchor. That
 * holds for every boot of one build, so it is cached by build ID: the kernel takes longer to list
 * its symbols than a profile takes to read. It owns its bytes. All zero is empty.
 */
#pragma once

#include "context/context.h"
#include "index/answer.h"
#include "kernel/kallsyms.h"

struct code_symbols {
    struct buffer bytes;
};

void code_symbols_deinit(struct code_symbols *symbols);

/* `anchor` is an address of the list's own. */
void code_symbols_from_list(struct code_symbols *symbols, const struct kallsyms *list,
                            uint64_t anchor);

bool code_symbols_load(struct code_symbols *symbols, struct context *context, const char *build_id,
                       const char *anchor_name);
void code_symbols_store(const struct code_symbols *symbols, struct context *context,
                        const char *build_id, const char *anchor_name);

/* The symbol's vaddr is its distance from the anchor, and its name is borrowed. */
bool code_symbols_find(const struct code_symbols *symbols, uint64_t distance,
                       struct index_symbol *symbol);
