/* A tree of weighed calls, whose labels are numbers. It owns its nodes. The caller adds the root.
 */
#pragma once

#include "profile/profile_set.h"

struct call_weights {
    uint64_t self[SIDE_COUNT], total[SIDE_COUNT];
};

struct call_node {
    uint32_t label, parent;
    uint32_t first_child, next_sibling; /* 0 when there is none; in no order */
    uint64_t samples;                   /* those of self[AFTER] */
    struct call_weights weights;
};

/* Node 0 is the root. A parent comes before its children. */
struct call_nodes {
    struct call_node *items;
    size_t count, capacity;
    struct number_map children; /* by parent and label */
};

/* Finds or adds the child with this label. */
uint32_t call_nodes_child(struct call_nodes *nodes, uint32_t parent, uint32_t label);
void call_nodes_add_up(struct call_nodes *nodes); /* sets each total from the selves */
void call_nodes_deinit(struct call_nodes *nodes);

static inline void add_weights(uint64_t *sums, const uint64_t *weights)
{
    for (enum side side = AFTER; side < SIDE_COUNT; side++)
        sums[side] = add_or_saturate(sums[side], weights[side]);
}
