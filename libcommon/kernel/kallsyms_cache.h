/*
 * The functions of a kernel's image, by their distance from one of its symbols, the anchor. That
 * holds for every boot of one build, so it is cached by build ID: the kernel takes longer to list
 * its symbols than a profile takes to read. The table is one flat image, which is read in place.
 */
#pragma once

#include "base/mapped_file.h"
#include "context/context.h"
#include "kernel/kallsyms.h"
#include "module/module.h"

/* All zero is an empty table. It owns one of the first two. */
struct kernel_functions {
    struct buffer built;
    struct mapped_file entry;

    const struct function_row *rows;
    size_t count;
    struct span names;
};

void kernel_functions_deinit(struct kernel_functions *functions);

/* One name for each address. `anchor` is an address in the list. */
void kernel_functions_build(struct kernel_functions *functions, const struct kallsyms *list,
                            uint64_t anchor);

/* The distance at which the last function ends. */
uint64_t kernel_functions_size(const struct kernel_functions *functions);

/* The table as a module, whose vaddrs are distances. It borrows the table. The caller holds it. */
struct module *kernel_functions_open(struct context *context, const char *name,
                                     struct kernel_functions *functions);

/* False for an entry that is damaged, or of another version. */
bool kallsyms_cache_is_sound(struct span entry);

bool kallsyms_cache_load(struct kernel_functions *functions, struct context *context,
                         const char *build_id, const char *anchor_name);
void kallsyms_cache_store(const struct kernel_functions *functions, struct context *context,
                          const char *build_id, const char *anchor_name);
