/* A function's parameters and variables, by which HWASan names a place on the stack. */
#pragma once

#include "debuginfo/study.h"

/* Any part may be unknown. */
struct local {
    struct text function, name, source;
    uint32_t line;

    bool has_frame_offset, has_size, has_tag_offset;
    int64_t frame_offset; /* from the function's frame base */
    uint64_t size, tag_offset;
};

/* All zero is an empty list. It owns the texts. */
struct local_list {
    struct local *items;
    size_t count, capacity;
    struct arena texts;
};

void local_list_deinit(struct local_list *locals);

/* Appends those of the innermost function at `vaddr`, and of all that is inlined into it. */
void locals_find(struct study *study, uint64_t vaddr, struct local_list *locals);
