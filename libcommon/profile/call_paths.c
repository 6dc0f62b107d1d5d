#include "profile/call_paths.h"

#include <stdlib.h>

#include "base/sort.h"
#include "profile/function_choice.h"

void call_paths_deinit(struct call_paths *paths)
{
    free(paths->items);
}

/* Gathering its paths */

struct gathering {
    const struct call_tree *tree;
    uint32_t label; /* one of the function's; with lines, it has several */
    struct call_nodes *paths;
    uint32_t start; /* the function's node in `paths` */
};

static bool is_function(const struct gathering *gathering, uint32_t node)
{
    const struct call_tree *tree = gathering->tree;
    const struct call_label *wanted = &tree->labels.items[gathering->label];
    const struct call_label *label = &tree->labels.items[tree->nodes.items[node].label];

    return label->kind != FRAME_TASK && function_of_label(label) == function_of_label(wanted);
}

/* From the function's outermost frame in each stack. */
static void gather_callees(const struct gathering *gathering)
{
    const struct call_nodes *nodes = &gathering->tree->nodes;
    AUTO_FREE uint32_t *steps = must_calloc(nodes->count, sizeof *steps);

    for (uint32_t i = 1; i < nodes->count; i++) {
        const struct call_node *node = &nodes->items[i];
        uint32_t last = steps[node->parent];

        if ((!last || last == gathering->start) && is_function(gathering, i))
            steps[i] = gathering->start;
        else if (last)
            steps[i] = call_nodes_child(gathering->paths, last, node->label);

        if (steps[i])
            add_weights(gathering->paths->items[steps[i]].weights.self, node->weights.self);
    }
}

/* From the function's innermost frame in each stack. */
static void gather_callers(const struct gathering *gathering)
{
    const struct call_nodes *nodes = &gathering->tree->nodes;
    AUTO_FREE uint32_t *callers = must_calloc(nodes->count, sizeof *callers);
    AUTO_FREE uint64_t(*weights)[SIDE_COUNT] = must_calloc(nodes->count, sizeof *weights);

    for (uint32_t i = 1; i < nodes->count; i++) {
        uint32_t parent = nodes->items[i].parent;
        bool is_called = is_function(gathering, i) && !is_function(gathering, parent);

        callers[i] = is_called ? parent : callers[parent];
        add_weights(weights[callers[i]], nodes->items[i].weights.self);
    }

    for (uint32_t i = 1; i < nodes->count; i++) {
        uint32_t step = gathering->start;

        if (!weights[i][AFTER] && !weights[i][BEFORE])
            continue;

        /* The root's children are tasks, which call nothing. */
        for (uint32_t at = i; nodes->items[at].parent; at = nodes->items[at].parent)
            step = call_nodes_child(gathering->paths, step, nodes->items[at].label);
        add_weights(gathering->paths->items[step].weights.self, weights[i]);
    }
}

/* Putting them in order */

static double larger_share(const struct call_tree *tree, const uint64_t *total)
{
    return MAX_OF(call_tree_share(tree, AFTER, total[AFTER]),
                  call_tree_share(tree, BEFORE, total[BEFORE]));
}

struct pending_step {
    struct call_step step;
    uint32_t node;
};

/* The heaviest comes last, for a stack. */
static int compare_steps(const void *left, const void *right, void *tree)
{
    const struct call_step *a = left;
    const struct call_step *b = right;
    double difference = larger_share(tree, a->total) - larger_share(tree, b->total);

    if (difference != 0)
        return difference < 0 ? -1 : 1;
    return call_tree_compare_labels(tree, b->label, a->label);
}

static void list_steps(struct call_paths *paths, const struct call_tree *tree,
                       const struct call_nodes *nodes)
{
    struct {
        struct pending_step *items;
        size_t count, capacity;
    } stack = {0};

    *ARRAY_PUSH(&stack) = (struct pending_step){0};
    while (stack.count) {
        struct pending_step next = stack.items[--stack.count];
        uint32_t depth = next.node ? next.step.depth + 1 : 0;
        size_t first = stack.count;

        if (next.node)
            *ARRAY_PUSH(paths) = next.step;

        for (uint32_t at = nodes->items[next.node].first_child; at;
             at = nodes->items[at].next_sibling) {
            const uint64_t *total = nodes->items[at].weights.total;

            *ARRAY_PUSH(&stack) = (struct pending_step){
                {nodes->items[at].label, depth, {total[AFTER], total[BEFORE]}}, at};
        }
        qsort_r(stack.items + first, stack.count - first, sizeof next, compare_steps, (void *)tree);
    }
    free(stack.items);
}

bool call_paths_find(struct call_paths *paths, const struct call_tree *tree, struct text name,
                     enum call_direction direction, struct error *error)
{
    CLEANUP(call_nodes_deinit) struct call_nodes nodes = {0};
    CLEANUP(number_map_deinit) struct number_map chosen = {0};
    CLEANUP(number_map_deinit) struct number_map done = {0};

    if (!choose_functions(&chosen, tree, name, error))
        return false;

    *ARRAY_PUSH(&nodes) = (struct call_node){0};
    for (uint32_t i = 0; i < tree->labels.count; i++) {
        const struct call_label *label = &tree->labels.items[i];
        uint64_t function = function_of_label(label);

        if (label->kind == FRAME_TASK || !number_map_get(&chosen, function) ||
            number_map_get(&done, function))
            continue;

        struct gathering gathering = {tree, i, &nodes, call_nodes_child(&nodes, 0, i)};

        number_map_put(&done, function, true);
        (direction == TO_CALLERS ? gather_callers : gather_callees)(&gathering);
    }

    call_nodes_add_up(&nodes);
    list_steps(paths, tree, &nodes);
    return true;
}

void call_paths_trim(struct call_paths *paths, const struct call_tree *tree, size_t count)
{
    if (paths->count <= count)
        return;

    AUTO_FREE struct keyed *ranks = must_calloc(paths->count, sizeof *ranks);

    /* No step ranks above the one that it continues, so what is kept is still a tree. */
    for (size_t i = 0; i < paths->count; i++) {
        double worth = larger_share(tree, paths->items[i].total) / (paths->items[i].depth + 1);

        ranks[i] = (struct keyed){~(uint64_t)(worth * (double)(UINT64_C(1) << 52)), i};
    }
    sort_by_key(ranks, paths->count, sizeof *ranks);

    for (size_t i = 0; i < count; i++)
        ranks[i].key = ranks[i].position;
    sort_by_key(ranks, count, sizeof *ranks);

    for (size_t i = 0; i < count; i++)
        paths->items[i] = paths->items[ranks[i].position];
    paths->count = count;
}
