/* Answers a query from the best that there is: DWARF, an image's symbols, or kallsyms alone. */
#pragma once

#include "kernel/kernel.h"
#include "kernel/query.h"

/* All of it is borrowed for the visitor's call. */
struct kernel_answer {
    bool has_address, has_vaddr;
    uint64_t address;
    uint64_t vaddr;               /* in a module, from the start of its section */
    const char *module, *section; /* NULL in the kernel itself */
    struct module *binary;        /* a file, or kallsyms */
    uint64_t binary_vaddr;

    /* The symbol is that of the call, for a return address. Its vaddr is left at 0. */
    struct resolution *resolution;
    uint64_t symbol_offset;

    bool lacks_lines; /* debug information would have said more */

    /* What is wrong with this answer, or NULL. After a mismatch it may be about other code. */
    const char *problem;
};

struct kernel_visitor {
    void (*visit)(void *context, const struct kernel_answer *answer);
    void *context;
    bool skips_addresses; /* a name's address is of no use, and may cost a read of kallsyms */

    /* The lookup sets these when the name is there, but with a size that the query does not fit. */
    bool has_other_size;
    uint64_t other_size;
};

/* Visits each answer: a name may have several. When there is none, the error gives the cause. */
bool kernel_lookup(struct kernel *kernel, const struct kernel_query *query,
                   struct kernel_visitor *visitor, struct error *error);

/* The folder that the kernel's sources were built in, with its last slash, or NULL. Free it. */
char *kernel_source_prefix(struct kernel *kernel);
