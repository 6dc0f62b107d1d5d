#include "profile/call_tree.h"

#include <stdlib.h>

#include "base/escape.h"

struct label_run {
    uint32_t first, count; /* in `location_labels`; the outermost first. None until it is needed. */
};

struct growth {
    struct call_tree *tree;
    const struct profile *profile;
    const struct call_tree_style *style;

    struct number_map children; /* by parent and label */
    struct label_run *runs;     /* for each location */
    struct {
        uint32_t *items;
        size_t count, capacity;
    } location_labels, path; /* `path` has the node of each location of the last stack */
    struct buffer label;
};

void call_tree_deinit(struct call_tree *tree)
{
    free(tree->items);
    string_table_deinit(&tree->labels);
}

/* Labels */

/* A semicolon parts frames, and a number after a space at the end would be read as a count. */
static void make_foldable(struct buffer *label)
{
    size_t digits = label->size;

    for (char *at = label->data; (at = memchr(at, ';', (size_t)(label->data + label->size - at)));)
        *at = ':';

    while (digits > 1 && strchr("0123456789.", label->data[digits - 1]))
        digits--;
    if (label->data[digits - 1] == ' ')
        label->data[digits - 1] = '_';
}

static uint32_t add_label(struct growth *growth, struct text name, uint32_t line,
                          enum frame_kind kind)
{
    static const char *const marks[FRAME_NO_CODE + 1] = {
        [FRAME_INLINED] = "_[i]", [FRAME_KERNEL] = "_[k]", [FRAME_JIT] = "_[j]"};
    const struct call_tree_style *style = growth->style;
    struct buffer *label = &growth->label;

    label->size = 0;
    buffer_add_char(label, (char)(style->has_kinds && !style->is_folded ? kind : FRAME_USER));
    escape_text(label, name.size ? name : text_of("[unknown]"));

    if (style->lines && line) {
        buffer_add_char(label, ':');
        buffer_add_decimal(label, line);
    }

    if (style->is_folded) {
        make_foldable(label);
        buffer_add_text(label, text_of(style->has_kinds ? marks[kind] : NULL));
    }
    return string_table_add(&growth->tree->labels, buffer_text(label));
}

static struct label_run label_location(struct growth *growth, uint32_t number)
{
    const struct locations *locations = &growth->profile->locations;
    const struct code_location *location = &locations->items[number];
    const struct naming *naming = &growth->style->naming;
    enum code_kind code = locations->files.items[location->file].kind;
    struct label_run run = {(uint32_t)growth->location_labels.count,
                            (uint32_t)location_function_count(location, naming)};

    for (size_t depth = 0; depth < run.count; depth++) {
        struct frame function = location_function(locations, location, depth);
        enum frame_kind kind = code == CODE_KERNEL ? FRAME_KERNEL
                               : code == CODE_JIT  ? FRAME_JIT
                               : depth             ? FRAME_INLINED
                                                   : FRAME_USER;

        *ARRAY_PUSH(&growth->location_labels) =
            add_label(growth, naming->shown(function.function), function.line, kind);
    }
    return run;
}

/* Nodes */

static uint32_t child_of(struct growth *growth, uint32_t parent, uint32_t label)
{
    struct call_tree *tree = growth->tree;
    uint32_t first = tree->items[parent].first_child;

    /* Most nodes have one child, and the newest of any node is kept out of the map. */
    if (first && tree->items[first].label == label)
        return first;

    uint64_t key = (uint64_t)parent << 32;
    uint32_t child = first ? (uint32_t)number_map_get(&growth->children, key | label) : 0;

    if (child)
        return child;
    if (first)
        number_map_put(&growth->children, key | tree->items[first].label, first);

    child = (uint32_t)tree->count;
    *ARRAY_PUSH(tree) = (struct call_node){label, parent, .next_sibling = first};
    tree->items[parent].first_child = child;
    return child;
}

static uint32_t root_of(struct growth *growth, const struct counted_stack *stack)
{
    struct text name = profile_thread_name(growth->profile, stack->name);
    uint32_t node = child_of(growth, 0, add_label(growth, name, 0, FRAME_NO_CODE));

    if (stack->is_cut)
        node =
            child_of(growth, node, add_label(growth, text_of(TRUNCATED_FRAME), 0, FRAME_NO_CODE));
    return node;
}

/* A stack mostly starts as the one before it did. */
static size_t count_shared(const struct stack_counts *stacks, const struct counted_stack *stack)
{
    const struct counted_stack *last = stack - (stack != stacks->items);
    const uint32_t *locations = stacks->locations.items;
    size_t count = 0;

    if (last == stack || last->name != stack->name || last->is_cut != stack->is_cut)
        return 0;

    while (count < MIN_OF(stack->size, last->size) &&
           locations[stack->first + stack->size - 1 - count] ==
               locations[last->first + last->size - 1 - count])
        count++;
    return count;
}

static void add_stack(struct growth *growth, const struct counted_stack *stack)
{
    const struct stack_counts *stacks = &growth->profile->stacks;
    size_t shared = count_shared(stacks, stack);
    uint32_t node = shared ? growth->path.items[shared - 1] : root_of(growth, stack);

    growth->path.count = shared;
    for (size_t i = stack->size - shared; i-- > 0;) {
        uint32_t location = stacks->locations.items[stack->first + i];
        struct label_run *run = &growth->runs[location];

        if (run->count == 0)
            *run = label_location(growth, location);
        for (uint32_t j = 0; j < run->count; j++)
            node = child_of(growth, node, growth->location_labels.items[run->first + j]);
        *ARRAY_PUSH(&growth->path) = node;
    }

    growth->tree->items[node].self = add_or_saturate(
        growth->tree->items[node].self, growth->style->periods ? stack->period : stack->samples);
}

void call_tree_build(struct call_tree *tree, const struct profile *profile,
                     const struct call_tree_style *style)
{
    struct growth growth = {tree, profile, style};

    growth.runs = must_calloc(profile->locations.count + 1, sizeof *growth.runs);
    *ARRAY_PUSH(tree) = (struct call_node){add_label(&growth, text_of("all"), 0, FRAME_NO_CODE)};

    for (size_t i = 0; i < profile->stacks.count; i++)
        add_stack(&growth, &profile->stacks.items[i]);

    for (size_t i = tree->count; i-- > 0;) {
        struct call_node *node = &tree->items[i];

        node->total = add_or_saturate(node->total, node->self);
        if (i)
            tree->items[node->parent].total =
                add_or_saturate(tree->items[node->parent].total, node->total);
    }

    number_map_deinit(&growth.children);
    buffer_deinit(&growth.label);
    free(growth.runs);
    free(growth.location_labels.items);
    free(growth.path.items);
}

/* The hottest functions */

static int compare_heat(const void *left, const void *right)
{
    const struct hot_function *a = left;
    const struct hot_function *b = right;

    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return a->label < b->label ? -1 : 1;
}

struct hot_function *call_tree_hottest(const struct call_tree *tree)
{
    struct hot_function *functions = must_calloc(tree->labels.count, sizeof *functions);
    AUTO_FREE uint32_t *times_above = must_calloc(tree->labels.count, sizeof *times_above);

    for (uint32_t at = tree->items[0].first_child; at;) {
        const struct call_node *node = &tree->items[at];
        struct hot_function *function = &functions[node->label];

        function->self = add_or_saturate(function->self, node->self);
        if (times_above[node->label]++ == 0)
            function->total = add_or_saturate(function->total, node->total);

        for (at = node->first_child; !at && node != tree->items;
             node = &tree->items[node->parent]) {
            times_above[node->label]--;
            at = node->next_sibling;
        }
    }

    for (uint32_t i = 0; i < tree->labels.count; i++)
        functions[i].label = i;
    qsort(functions, tree->labels.count, sizeof *functions, compare_heat);
    return functions;
}
