/*
 * 32-bit ARM's exception index. An entry has a start and no length, and describes its function only
 * between the prologue and the epilogue. One that says "cannot unwind" counts as no entry.
 */
#pragma once

#include "debuginfo/frame_row.h"

/* It borrows the tables. */
struct exidx {
    struct frame_target target;
    struct frame_table index, extra; /* .ARM.exidx and .ARM.extab */
    uint64_t code_end;
};

bool exidx_find_row(const struct exidx *exidx, uint64_t vaddr, struct frame_row *row);
void exidx_visit(const struct exidx *exidx, range_visitor *visit, void *argument);
