#include "profile/call_nodes.h"

#include <stdlib.h>

void call_nodes_deinit(struct call_nodes *nodes)
{
    free(nodes->items);
    number_map_deinit(&nodes->children);
}

uint32_t call_nodes_child(struct call_nodes *nodes, uint32_t parent, uint32_t label)
{
    uint32_t first = nodes->items[parent].first_child;

    /* Most nodes have one child, and the newest of any node is kept out of the map. */
    if (first && nodes->items[first].label == label)
        return first;

    uint64_t key = (uint64_t)parent << 32;
    uint32_t child = first ? (uint32_t)number_map_get(&nodes->children, key | label) : 0;

    if (child)
        return child;
    if (first)
        number_map_put(&nodes->children, key | nodes->items[first].label, first);

    child = (uint32_t)nodes->count;
    *ARRAY_PUSH(nodes) = (struct call_node){label, parent, .next_sibling = first};
    nodes->items[parent].first_child = child;
    return child;
}

void call_nodes_add_up(struct call_nodes *nodes)
{
    for (size_t i = nodes->count; i-- > 0;) {
        struct call_node *node = &nodes->items[i];

        add_weights(node->weights.total, node->weights.self);
        if (i)
            add_weights(nodes->items[node->parent].weights.total, node->weights.total);
    }
}
