/*
 * Turns a place in an index, or in a symbol list, into an answer for the visitor. For the files of
 * this folder alone.
 */
#pragma once

#include "kernel/lookup.h"
#include "kernel/state.h"

/* One query under way. */
struct lookup {
    struct kernel *kernel;
    const struct kernel_query *query;
    const struct kernel_visitor *visitor;

    size_t answer_count;
    const char *mismatch; /* the problem of every answer, or NULL */
    struct resolution *resolution;
};

/* An indexed vmlinux, whose module is NULL, or module. */
struct kernel_object {
    struct module *binary;
    struct kernel_module *module;
};

/*
 * `start` is the vaddr of the symbol that was asked for by name; it is not used for an address.
 * Gives no answer where nothing is known. Fails only when the index does.
 */
bool answer_from_binary(struct lookup *lookup, struct kernel_object object, uint64_t start,
                        uint64_t vaddr, bool is_return, struct error *error);

/* `named` is NULL for an address. `place` is in the table's own numbers. */
void answer_from_table(struct lookup *lookup, const struct placed_table *table,
                       const struct ksym *named, uint64_t place, bool is_return);

/* The size of a symbol in a list, or a bound on it when `is_open`. */
uint64_t table_symbol_size(struct kernel *kernel, const struct kallsyms *table,
                           const struct ksym *symbol, bool *is_open);
