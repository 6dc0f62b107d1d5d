#include "profile/call_tree.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/hash.h"

struct label_run {
    uint32_t first, count; /* in `location_labels`; the outermost first. */
    uint32_t parent, node; /* where it was last added, and the node of its last label there */
};

struct growth {
    struct call_tree *tree;
    const struct call_tree_style *style;
    struct text_map label_numbers;  /* by key, from 1 */
    struct number_map line_weights; /* by a hash of a label and a line */
    struct number_map by_pointer;   /* see label_function() */
    struct buffer folded_name;

    /* These are of the profile that is being added. */
    enum side side;
    const struct profile *profile;
    struct label_run *runs;     /* for each location */
    uint64_t *location_weights; /* only for details */
    struct {
        uint32_t *items;
        size_t count, capacity;
    } location_labels, path; /* `path` has the node of each location of the last stack */
    uint32_t root;           /* of the last stack */
};

void call_tree_deinit(struct call_tree *tree)
{
    call_nodes_deinit(&tree->nodes);
    free(tree->labels.items);
    free(tree->details.items);
    string_table_deinit(&tree->texts);
}

/* Labels */

int call_tree_compare_labels(const struct call_tree *tree, uint32_t a, uint32_t b)
{
    const struct label_key *left = &tree->labels.items[a].key;
    const struct label_key *right = &tree->labels.items[b].key;
    const struct text *texts = tree->texts.items;
    const uint32_t words[][2] = {
        {left->name, right->name}, {left->module, right->module}, {left->source, right->source}};
    const uint64_t numbers[][2] = {{left->line, right->line}, {left->address, right->address},
                                   {left->pid, right->pid},   {left->thread, right->thread},
                                   {left->cpu, right->cpu},   {left->kind, right->kind}};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (words[i][0] != words[i][1])
            return text_compare(texts[words[i][0]], texts[words[i][1]]);
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i][0] != numbers[i][1])
            return numbers[i][0] < numbers[i][1] ? -1 : 1;
    }
    return 0;
}

/* A semicolon parts frames, and a number after a space at the end would be read as a count. */
static void make_foldable(struct buffer *name)
{
    size_t digits = name->size;

    for (char *at = name->data; (at = memchr(at, ';', (size_t)(name->data + name->size - at)));)
        *at = ':';

    while (digits > 1 && strchr("0123456789.", name->data[digits - 1]))
        digits--;
    if (name->data[digits - 1] == ' ')
        name->data[digits - 1] = '_';
}

static struct text fold_name(struct growth *growth, struct text name, uint32_t line,
                             enum frame_kind kind)
{
    static const char *const marks[FRAME_KIND_COUNT] = {
        [FRAME_INLINED] = "_[i]", [FRAME_KERNEL] = "_[k]", [FRAME_JIT] = "_[j]"};
    struct buffer *folded = &growth->folded_name;

    folded->size = 0;
    escape_text(folded, name.size ? name : text_of("[unknown]"));
    if (line) {
        buffer_add_char(folded, ':');
        buffer_add_decimal(folded, line);
    }

    make_foldable(folded);
    buffer_add_text(folded, text_of(growth->style->has_kinds ? marks[kind] : NULL));
    return buffer_text(folded);
}

static uint32_t add_text(struct growth *growth, struct text text)
{
    return text.size ? string_table_add(&growth->tree->texts, text) : 0;
}

static uint32_t add_label(struct growth *growth, struct label_key key, struct text name,
                          enum frame_kind kind)
{
    struct call_tree *tree = growth->tree;

    if (growth->style->is_folded)
        key = (struct label_key){.name = add_text(growth, fold_name(growth, name, key.line, kind))};
    else
        key.name = add_text(growth, name);

    if (!growth->style->is_folded && (growth->style->has_kinds || kind >= FRAME_MISSING))
        key.kind = kind;

    uint64_t *number =
        text_map_insert(&growth->label_numbers, (struct text){(char *)&key, sizeof key});

    if (*number == 0) {
        *ARRAY_PUSH(&tree->labels) = (struct call_label){key, kind};
        *number = tree->labels.count;
        if (growth->style->has_details)
            *ARRAY_PUSH(&tree->details) = (struct label_details){0};
    } else if (tree->labels.items[*number - 1].kind == FRAME_INLINED) {
        tree->labels.items[*number - 1].kind = kind;
    }
    return (uint32_t)*number - 1;
}

static void add_details(struct growth *growth, uint32_t label, const struct code_location *location,
                        struct frame frame)
{
    struct label_details *details = &growth->tree->details.items[label];

    /* Lines move between builds, so the earlier one only speaks for what is gone. */
    if (growth->side == BEFORE && details->busiest_weight)
        return;

    uint64_t line = hash64(frame.source.data ? frame.source.data : "", frame.source.size,
                           (uint64_t)label << 32 | frame.line);
    uint64_t own = growth->location_weights[location - growth->profile->locations.items];
    uint64_t weight = add_or_saturate(number_map_get(&growth->line_weights, line), MAX_OF(own, 1));

    number_map_put(&growth->line_weights, line, weight);
    details->has_namesakes |=
        details->busiest_weight && !text_equal(details->busiest.function, frame.function);

    if (weight > details->busiest_weight) {
        details->path = growth->profile->locations.files.items[location->file].path;
        details->busiest = frame;
        details->busiest_weight = weight;
    }
}

/* Most locations are in a function that was met before, and have its name at the same address. */
static uint32_t label_function(struct growth *growth, const struct code_file *file,
                               struct text name, enum frame_kind kind)
{
    uint64_t key = (uint64_t)(uintptr_t)name.data * FRAME_KIND_COUNT + kind;
    uint64_t known = number_map_get(&growth->by_pointer, key);

    if (known >> 32 != name.size + 1) {
        struct text shown = shown_function(&growth->style->naming, file, name);

        known =
            ((uint64_t)name.size + 1) << 32 | add_label(growth, (struct label_key){0}, shown, kind);
        number_map_put(&growth->by_pointer, key, known);
    }
    return (uint32_t)known;
}

static uint32_t label_frame(struct growth *growth, const struct code_location *location,
                            size_t depth)
{
    const struct locations *locations = &growth->profile->locations;
    const struct code_file *file = &locations->files.items[location->file];
    struct frame frame = location_function(locations, location, depth);
    unsigned keys = growth->style->keys;
    struct label_key key = {0};
    struct text name = {0};
    enum frame_kind kind = file->kind == CODE_KERNEL ? FRAME_KERNEL
                           : file->kind == CODE_JIT  ? FRAME_JIT
                           : depth                   ? FRAME_INLINED
                                                     : FRAME_USER;

    if ((keys & BY_FRAME) == BY_FUNCTION && !growth->style->has_details)
        return label_function(growth, file, frame.function, kind);

    if (keys & BY_FUNCTION)
        name = shown_function(&growth->style->naming, file, frame.function);
    if (keys & BY_MODULE)
        key.module = add_text(growth, growth->tree->set->modules[growth->side][location->file]);
    if (keys & BY_ADDRESS)
        key.address = file->path ? location->number : NO_ADDRESS;
    if (keys & BY_LINE && frame.line) {
        key.source = add_text(growth, frame.source);
        key.line = frame.line;
    }

    uint32_t label = add_label(growth, key, name, kind);

    if (growth->style->has_details)
        add_details(growth, label, location, frame);
    return label;
}

static uint32_t label_missing(struct growth *growth, struct text name)
{
    return add_label(growth, (struct label_key){NO_ADDRESS}, name, FRAME_MISSING);
}

static struct label_run label_location(struct growth *growth, uint32_t number)
{
    const struct locations *locations = &growth->profile->locations;
    const struct code_location *location = &locations->items[number];
    struct label_run run = {(uint32_t)growth->location_labels.count,
                            (uint32_t)location_function_count(location, &growth->style->naming)};

    for (size_t depth = 0; depth < run.count; depth++) {
        *ARRAY_PUSH(&growth->location_labels) =
            locations_is_gap(locations, number)
                ? label_missing(growth, location_function(locations, location, 0).function)
                : label_frame(growth, location, depth);
    }
    return run;
}

/* Stacks */

static uint32_t root_of(struct growth *growth, const struct counted_stack *stack)
{
    struct call_nodes *nodes = &growth->tree->nodes;
    unsigned keys = growth->style->keys;
    struct label_key key = {
        .pid = keys & BY_PID ? stack->pid : 0,
        .thread = keys & BY_THREAD ? stack->thread : 0,
        .cpu = keys & BY_CPU ? stack->cpu : 0,
    };
    struct text command = keys & BY_COMMAND
                              ? profile_set_command(growth->tree->set, growth->side, stack)
                              : (struct text){0};
    uint32_t node = call_nodes_child(nodes, 0, add_label(growth, key, command, FRAME_TASK));

    if (stack->is_cut && keys & BY_FRAME)
        node = call_nodes_child(nodes, node, label_missing(growth, text_of(TRUNCATED_FRAME)));
    return node;
}

static bool have_one_root(const struct counted_stack *a, const struct counted_stack *b)
{
    return a->name == b->name && a->is_cut == b->is_cut && a->pid == b->pid &&
           a->thread == b->thread && a->cpu == b->cpu;
}

/* A stack mostly starts as the one before it did. */
static size_t count_shared(const struct stack_counts *stacks, const struct counted_stack *stack)
{
    const struct counted_stack *last = stack - (stack != stacks->items);
    const uint32_t *locations = stacks->locations.items;
    size_t count = 0;

    if (last == stack || !have_one_root(last, stack))
        return 0;

    while (count < MIN_OF(stack->size, last->size) &&
           locations[stack->first + stack->size - 1 - count] ==
               locations[last->first + last->size - 1 - count])
        count++;
    return count;
}

static uint32_t add_run(struct growth *growth, uint32_t parent, struct label_run *run)
{
    if (run->parent != parent) {
        run->parent = run->node = parent;
        for (uint32_t i = 0; i < run->count; i++)
            run->node = call_nodes_child(&growth->tree->nodes, run->node,
                                         growth->location_labels.items[run->first + i]);
    }
    return run->node;
}

static uint32_t add_frames(struct growth *growth, const struct counted_stack *stack)
{
    const struct stack_counts *stacks = &growth->profile->stacks;
    size_t shared = count_shared(stacks, stack);

    if (stack == stacks->items || !have_one_root(stack - 1, stack))
        growth->root = root_of(growth, stack);

    uint32_t node = shared ? growth->path.items[shared - 1] : growth->root;

    growth->path.count = shared;
    for (size_t i = stack->size - shared; i-- > 0;) {
        node = add_run(growth, node, &growth->runs[stacks->locations.items[stack->first + i]]);
        *ARRAY_PUSH(&growth->path) = node;
    }
    return node;
}

static uint64_t weight_of(const struct growth *growth, const struct counted_stack *stack)
{
    return growth->tree->set->periods ? stack->period : stack->samples;
}

/* The weight of the stacks that pass through each location. The caller frees them. */
static uint64_t *weigh_locations(const struct growth *growth, const struct profile *profile)
{
    const struct stack_counts *stacks = &profile->stacks;
    AUTO_FREE size_t *last_stacks = must_calloc(profile->locations.count + 1, sizeof *last_stacks);
    uint64_t *weights = must_calloc(profile->locations.count + 1, sizeof *weights);

    for (size_t i = 0; i < stacks->count; i++) {
        for (size_t depth = 0; depth < stacks->items[i].size; depth++) {
            uint32_t at = stacks->locations.items[stacks->items[i].first + depth];

            if (last_stacks[at] != i + 1)
                weights[at] = add_or_saturate(weights[at], weight_of(growth, &stacks->items[i]));
            last_stacks[at] = i + 1;
        }
    }
    return weights;
}

static void add_profile(struct growth *growth, enum side side)
{
    const struct profile *profile = growth->tree->set->profiles[side];
    AUTO_FREE uint64_t *weights =
        growth->style->has_details ? weigh_locations(growth, profile) : NULL;
    AUTO_FREE struct label_run *runs = must_calloc(profile->locations.count + 1, sizeof *runs);

    growth->side = side;
    growth->profile = profile;
    growth->runs = runs;
    growth->location_weights = weights;

    for (uint32_t i = 0; growth->style->keys & BY_FRAME && i < profile->locations.count; i++) {
        if (profile->locations.items[i].uses)
            runs[i] = label_location(growth, i);
    }

    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct counted_stack *stack = &profile->stacks.items[i];
        uint32_t number =
            growth->style->keys & BY_FRAME ? add_frames(growth, stack) : root_of(growth, stack);
        struct call_node *node = &growth->tree->nodes.items[number];

        node->weights.self[side] =
            add_or_saturate(node->weights.self[side], weight_of(growth, stack));
        node->samples += side == AFTER ? stack->samples : 0;
    }
}

void call_tree_build(struct call_tree *tree, const struct profile_set *set,
                     const struct call_tree_style *style)
{
    struct growth growth = {tree, style};

    tree->set = set;
    tree->naming = style->naming;
    string_table_add(&tree->texts, text_of(""));

    /* The key keeps the root apart from a command that is named "all". */
    *ARRAY_PUSH(&tree->nodes) = (struct call_node){
        add_label(&growth, (struct label_key){NO_ADDRESS}, text_of("all"), FRAME_TASK)};

    for (enum side side = AFTER; side < SIDE_COUNT && set->profiles[side]; side++)
        add_profile(&growth, side);
    call_nodes_add_up(&tree->nodes);

    text_map_deinit(&growth.label_numbers);
    number_map_deinit(&growth.line_weights);
    number_map_deinit(&growth.by_pointer);
    buffer_deinit(&growth.folded_name);
    free(growth.location_labels.items);
    free(growth.path.items);
}
