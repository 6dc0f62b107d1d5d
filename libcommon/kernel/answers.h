/* Turns a place in a file or a listing into an answer for the visitor. For this folder alone. */
#pragma once

#include "kernel/lookup.h"
#include "kernel/state.h"

/* One query under way. */
struct lookup {
    struct kernel *kernel;
    const struct kernel_query *query;
    struct kernel_visitor *visitor;

    size_t answer_count;
    const char *mismatch; /* the problem of every answer, or NULL */
    struct resolution *resolution;
};

/*
 * `named` is the symbol that was asked for, or NULL for an address. Gives no answer where nothing
 * is known. Fails only when the index does.
 */
bool answer_place(struct lookup *lookup, struct kernel_object object,
                  const struct kernel_symbol *named, uint64_t vaddr, bool is_return,
                  struct error *error);
