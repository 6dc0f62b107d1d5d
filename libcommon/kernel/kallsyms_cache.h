/*
 * The functions of a kernel's image, by their distance from one of its symbols, the anchor. That
 * holds for every boot of one build, so it is cached by build ID: the kernel takes longer to list
 * its symbols than a profile takes to read.
 */
#pragma once

#include "context/context.h"
#include "kernel/kallsyms.h"

/* One name for each address. It borrows the list's names. `anchor` is an address in the list. */
void kallsyms_take_functions(struct kallsyms *functions, const struct kallsyms *list,
                             uint64_t anchor);

bool kallsyms_cache_load(struct kallsyms *functions, struct context *context, const char *build_id,
                         const char *anchor_name);
void kallsyms_cache_store(const struct kallsyms *functions, struct context *context,
                          const char *build_id, const char *anchor_name);
