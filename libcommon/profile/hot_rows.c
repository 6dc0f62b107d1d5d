#include "profile/hot_rows.h"

#include <math.h>
#include <stdlib.h>

struct label_state {
    size_t row;           /* from 1 */
    uint32_t times_above; /* on the path to the node that is being visited */
};

void hot_rows_deinit(struct hot_rows *rows)
{
    free(rows->items);
}

/* Adds a row for each label that is below the node `top`. */
static void add_rows(struct hot_rows *rows, const struct call_tree *tree, uint32_t top,
                     struct label_state *states)
{
    const struct call_node *nodes = tree->nodes.items;
    size_t earlier_rows = rows->count;

    for (uint32_t at = nodes[top].first_child; at;) {
        const struct call_node *node = &nodes[at];
        struct label_state *state = &states[node->label];

        if (state->row <= earlier_rows) {
            *ARRAY_PUSH(rows) = (struct hot_row){nodes[top].label, node->label};
            state->row = rows->count;
        }

        struct hot_row *row = &rows->items[state->row - 1];

        row->samples += node->samples;
        add_weights(row->weights.self, node->weights.self);
        if (state->times_above++ == 0)
            add_weights(row->weights.total, node->weights.total);

        for (at = node->first_child; !at && node != &nodes[top]; node = &nodes[node->parent]) {
            states[node->label].times_above--;
            at = node->next_sibling;
        }
    }
}

void hot_rows_by_label(struct hot_rows *rows, const struct call_tree *tree)
{
    AUTO_FREE struct label_state *states = must_calloc(tree->labels.count, sizeof *states);

    add_rows(rows, tree, 0, states);
}

struct order {
    const struct call_tree *tree;
    bool by_total;
};

/* With nothing to compare with, that is the share itself. */
static double change_of(const struct order *order, const struct hot_row *row, bool by_total)
{
    const uint64_t *weights = by_total ? row->weights.total : row->weights.self;

    return fabs(call_tree_share(order->tree, AFTER, weights[AFTER]) -
                call_tree_share(order->tree, BEFORE, weights[BEFORE]));
}

static int compare_rows(const void *left, const void *right, void *argument)
{
    const struct order *order = argument;
    const struct hot_row *a = left;
    const struct hot_row *b = right;
    const double figures[][2] = {
        {change_of(order, a, order->by_total), change_of(order, b, order->by_total)},
        {(double)a->weights.self[AFTER], (double)b->weights.self[AFTER]},
        {(double)a->weights.total[AFTER], (double)b->weights.total[AFTER]},
    };

    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        if (figures[i][0] != figures[i][1])
            return figures[i][0] > figures[i][1] ? -1 : 1;
    }

    return a->frame != b->frame ? call_tree_compare_labels(order->tree, a->frame, b->frame)
                                : call_tree_compare_labels(order->tree, a->task, b->task);
}

static bool has_self(const struct call_weights *weights)
{
    return weights->self[AFTER] || weights->self[BEFORE];
}

/* [truncated] and [gap] are no functions. */
static void drop_missing_frames(struct hot_rows *rows, const struct call_tree *tree)
{
    size_t kept = 0;

    for (size_t i = 0; i < rows->count; i++) {
        const struct hot_row *row = &rows->items[i];

        if (tree->labels.items[row->frame].kind != FRAME_MISSING || has_self(&row->weights))
            rows->items[kept++] = *row;
    }
    rows->count = kept;
}

void hot_rows_by_task(struct hot_rows *rows, const struct call_tree *tree, bool sorts_by_total)
{
    AUTO_FREE struct label_state *states = must_calloc(tree->labels.count, sizeof *states);
    const struct call_node *nodes = tree->nodes.items;

    for (uint32_t at = nodes[0].first_child; at; at = nodes[at].next_sibling) {
        struct hot_row frameless = {nodes[at].label, 0, nodes[at].samples, nodes[at].weights};

        memcpy(frameless.weights.total, frameless.weights.self, sizeof frameless.weights.total);
        if (frameless.samples || has_self(&frameless.weights))
            *ARRAY_PUSH(rows) = frameless;
        add_rows(rows, tree, at, states);
    }

    drop_missing_frames(rows, tree);
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof *rows->items, compare_rows,
                &(struct order){tree, sorts_by_total});
}
