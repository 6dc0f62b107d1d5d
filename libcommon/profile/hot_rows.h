/* A call tree flattened into a table, with a row for each label. All zero is an empty table. */
#pragma once

#include "profile/call_tree.h"

/* Its total counts a sample once, however often the label recurs in the sample's stack. */
struct hot_row {
    uint32_t task, frame; /* labels, or 0 for none */
    uint64_t samples;     /* those of self[AFTER] */
    struct call_weights weights;
};

struct hot_rows {
    struct hot_row *items;
    size_t count, capacity;
};

void hot_rows_deinit(struct hot_rows *rows);

/* A row for each label in each task. The hottest come first, or those that changed the most. */
void hot_rows_by_task(struct hot_rows *rows, const struct call_tree *tree, bool sorts_by_total);

/* A row for each label but the root's, over all the tasks, in no order. */
void hot_rows_by_label(struct hot_rows *rows, const struct call_tree *tree);
