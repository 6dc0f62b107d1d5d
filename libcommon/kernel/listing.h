/* kallsyms or a System.map as a kind of module. Its vaddrs are the numbers that the list has. */
#pragma once

#include "kernel/kallsyms.h"
#include "module/module.h"

struct listing {
    struct kernel *kernel;
    struct kallsyms *table; /* NULL when there is none */

    /* What to add to a listed number for a run-time address, and for a link address. */
    bool has_addresses, has_vaddrs;
    uint64_t to_address, to_vaddr;
    struct error no_addresses;
};

/* Borrows the listing. The caller holds the module. */
struct module *listing_open(struct context *context, const char *name, struct listing *listing);

/* NULL for a module of another kind. */
const struct listing *listing_of(const struct module *module);

/* A list has no sizes. This is the distance to the next symbol or, when `is_open`, a bound. */
uint64_t listing_symbol_size(const struct listing *listing, const struct ksym *symbol,
                             bool *is_open);

/* The symbol that covers the number, and its size; or NULL. */
const struct ksym *listing_symbol_at(const struct listing *listing, uint64_t number,
                                     uint64_t *size);
