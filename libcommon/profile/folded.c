#include "profile/folded.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A node's own line, or all the lines below it. A sibling's may sort between the two. */
struct piece {
    uint32_t node;
    bool is_own_line;
    size_t prefix_size;
};

struct piece_stack {
    struct piece *items;
    size_t count, capacity;
};

#define ENDING_SIZE 24

/* The count that follows the stack. Of two, the earlier profile's comes first. */
static uint64_t first_count(const struct call_tree *tree, const struct call_node *node)
{
    return node->weights.self[call_tree_compares(tree) ? BEFORE : AFTER];
}

/* The byte at this position of what the piece adds to its lines, or 0 past its end. */
static uint8_t byte_at(const struct call_tree *tree, const struct piece *piece, size_t position)
{
    const struct call_node *node = &tree->nodes.items[piece->node];
    struct text label = call_tree_name(tree, node->label);
    char ending[ENDING_SIZE] = ";";

    if (position < label.size)
        return (uint8_t)label.data[position];
    if (piece->is_own_line && position == label.size)
        return ' ';

    if (piece->is_own_line)
        snprintf(ending, sizeof ending, " %" PRIu64, first_count(tree, node));
    return (uint8_t)ending[MIN_OF(position - label.size, sizeof ending - 1)];
}

/* The last comes first, for a stack. */
static int compare_pieces(const void *left, const void *right, void *argument)
{
    const struct call_tree *tree = argument;
    const struct piece *a = right;
    const struct piece *b = left;
    struct text a_label = call_tree_name(tree, tree->nodes.items[a->node].label);
    struct text b_label = call_tree_name(tree, tree->nodes.items[b->node].label);
    size_t position = MIN_OF(a_label.size, b_label.size);
    int order = memcmp(a_label.data, b_label.data, position);

    for (; order == 0; position++) {
        uint8_t byte = byte_at(tree, a, position);

        order = byte - byte_at(tree, b, position);
        if (byte == 0)
            break;
    }
    return order;
}

static void push_children(struct piece_stack *stack, const struct call_tree *tree, uint32_t parent,
                          size_t prefix_size)
{
    const struct call_node *nodes = tree->nodes.items;
    size_t first = stack->count;

    for (uint32_t at = nodes[parent].first_child; at; at = nodes[at].next_sibling) {
        if (nodes[at].first_child)
            *ARRAY_PUSH(stack) = (struct piece){at, false, prefix_size};
        if (nodes[at].weights.self[AFTER] || nodes[at].weights.self[BEFORE])
            *ARRAY_PUSH(stack) = (struct piece){at, true, prefix_size};
    }

    if (stack->count - first > 1)
        qsort_r(stack->items + first, stack->count - first, sizeof *stack->items, compare_pieces,
                (void *)tree);
}

void folded_write(const struct call_tree *tree, struct buffer *out, void (*end_line)(void))
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    struct piece_stack stack = {0};

    push_children(&stack, tree, 0, 0);
    while (stack.count) {
        struct piece piece = stack.items[--stack.count];
        const struct call_node *node = &tree->nodes.items[piece.node];

        line.size = piece.prefix_size;
        buffer_add_text(&line, call_tree_name(tree, node->label));
        buffer_add_char(&line, piece.is_own_line ? ' ' : ';');

        if (piece.is_own_line) {
            buffer_add_text(out, buffer_text(&line));
            buffer_add_decimal(out, first_count(tree, node));
            if (call_tree_compares(tree)) {
                buffer_add_char(out, ' ');
                buffer_add_decimal(out, node->weights.self[AFTER]);
            }
            buffer_add_char(out, '\n');
            end_line();
        } else {
            push_children(&stack, tree, piece.node, line.size);
        }
    }
    free(stack.items);
}
