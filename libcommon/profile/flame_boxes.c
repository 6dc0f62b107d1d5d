#include "profile/flame_boxes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "base/escape.h"
#include "base/hash.h"
#include "base/short_name.h"
#include "profile/hot_rows.h"

/* In bytes. With the scripts, they keep a page under 20 MB. */
#define ROOM_FOR_BOXES 8000000
#define ROOM_FOR_LABELS 6000000
#define ROOM_FOR_WHOLE_NAMES 4000000

void flame_boxes_deinit(struct flame_boxes *boxes)
{
    free(boxes->items);
    free(boxes->label_weights);
}

/* Labels */

struct flame_name flame_name_of(const struct call_tree *tree, uint32_t label,
                                struct buffer *scratch)
{
    if (label == MERGED_LABEL)
        return (struct flame_name){FRAME_MERGED, text_of("[merged]")};

    struct text name = call_tree_name(tree, label);
    const struct call_label *known = &tree->labels.items[label];

    scratch->size = 0;
    escape_text(scratch, name.size ? name : text_of("[unknown]"));

    size_t scope_size = known->kind == FRAME_TASK ? 0 : name_scope_size(buffer_text(scratch));

    if (known->key.line)
        buffer_format(scratch, ":%" PRIu32, known->key.line);
    return (struct flame_name){known->kind, buffer_text(scratch), scope_size};
}

void flame_add_colour(struct buffer *out, enum frame_kind kind, struct text name)
{
    static const struct {
        unsigned hue, saturation;
    } palette[FRAME_KIND_COUNT] = {
        [FRAME_USER] = {14, 85}, [FRAME_INLINED] = {185, 50}, [FRAME_KERNEL] = {44, 90},
        [FRAME_JIT] = {115, 45}, [FRAME_MISSING] = {0, 0},    [FRAME_TASK] = {225, 25},
        [FRAME_MERGED] = {0, 0},
    };
    uint64_t hash = name.size ? hash64(name.data, name.size, 0) : 0;

    buffer_format(out, "hsl(%u,%u%%,%u%%)", palette[kind].hue + (unsigned)(hash % 10),
                  palette[kind].saturation, 70 + (unsigned)(hash / 10 % 10));
}

static void add_field(struct buffer *out, struct text text)
{
    buffer_add_char(out, '\t');
    escape_xml(out, text);
}

static void add_number(struct buffer *out, uint64_t number)
{
    buffer_add_char(out, '\t');
    buffer_add_decimal(out, number);
}

static void add_figures(struct buffer *out, const struct call_weights *weights, size_t sides)
{
    for (size_t side = 0; side < sides; side++) {
        add_number(out, weights->self[side]);
        add_number(out, weights->total[side]);
    }
}

/* The name with its parameters, where that says more. */
static void add_whole_name(struct buffer *out, const struct call_tree *tree, uint32_t label)
{
    struct text name = demangle(tree->details.items[label].busiest.function);

    if (!text_equal(name, call_tree_name(tree, label)))
        add_field(out, name);
}

static void add_label(struct buffer *out, const struct flame_boxes *boxes, uint32_t label,
                      struct buffer *scratch)
{
    static const char *const kinds[FRAME_KIND_COUNT] = {
        [FRAME_USER] = "user",    [FRAME_INLINED] = "inlined", [FRAME_KERNEL] = "kernel",
        [FRAME_JIT] = "JIT",      [FRAME_MISSING] = "missing", [FRAME_TASK] = "task",
        [FRAME_MERGED] = "merged"};
    const struct call_tree *tree = boxes->tree;
    struct flame_name name = flame_name_of(tree, label, scratch);
    bool is_merged = label == MERGED_LABEL;

    buffer_format(out, "\n%s\t", kinds[name.kind]);
    flame_add_colour(out, name.kind, name.text);
    add_field(out, text_head(name.text, name.scope_size));
    add_field(out, text_skip(name.text, name.scope_size));
    add_figures(out, is_merged ? &(struct call_weights){0} : &boxes->label_weights[label],
                SIDE_COUNT);

    if (is_merged || !tree->details.count)
        return;

    const struct label_details *details = &tree->details.items[label];

    add_field(out, call_tree_text(tree, tree->labels.items[label].key.module));
    add_field(out, text_of(details->path));
    add_field(out, details->busiest.source);
    add_number(out, details->busiest.line);
    add_number(out, details->has_namesakes);
}

/* What fits */

/* For a comparison, the larger of the two weights, on the scale of the larger profile. */
static uint64_t importance(const struct call_tree *tree, const struct call_weights *weights)
{
    const uint64_t *all = tree->nodes.items[0].weights.total;
    enum side larger = all[BEFORE] > all[AFTER] ? BEFORE : AFTER;
    enum side smaller = larger == AFTER ? BEFORE : AFTER;
    double scaled = call_tree_share(tree, smaller, weights->total[smaller]) * (double)all[larger];

    return MAX_OF(weights->total[larger], (uint64_t)MIN_OF(scaled, (double)INT64_MAX));
}

/* The bytes that things take, by the number of bits in their importance. */
struct sizes {
    int64_t by_bits[65];
};

static void add_size(struct sizes *sizes, uint64_t weight, int64_t size)
{
    sizes->by_bits[weight ? 64 - __builtin_clzll(weight) : 0] += size;
}

/* The least power of two such that all that weighs as much fits, or 0 when everything does. */
static uint64_t lightest_that_fits(const struct sizes *sizes, int64_t room)
{
    int64_t total = 0;
    unsigned best = 64;

    for (unsigned bits = COUNT_OF(sizes->by_bits); bits-- > 0;) {
        total += sizes->by_bits[bits];
        if (total <= room)
            best = bits;
    }
    return best ? UINT64_C(1) << (best - 1) : 0;
}

static void fit_labels(struct flame_boxes *boxes)
{
    const struct call_tree *tree = boxes->tree;
    CLEANUP(buffer_deinit) struct buffer line = {0};
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    struct sizes labels = {0};
    struct sizes whole_names = {0};

    for (uint32_t i = 0; i < tree->labels.count; i++) {
        uint64_t weight = importance(tree, &boxes->label_weights[i]);

        line.size = 0;
        add_label(&line, boxes, i, &scratch);
        add_size(&labels, weight, (int64_t)line.size);

        line.size = 0;
        if (tree->details.count)
            add_whole_name(&line, tree, i);
        add_size(&whole_names, weight, (int64_t)line.size);
    }

    boxes->lightest_label = lightest_that_fits(&labels, ROOM_FOR_LABELS);
    boxes->lightest_whole_name = lightest_that_fits(&whole_names, ROOM_FOR_WHOLE_NAMES);
}

/* Of a number and the byte before it. */
static int64_t field_size(uint64_t number)
{
    int64_t size = 2;

    for (; number >= 10; number /= 10)
        size++;
    return size;
}

static void fit_boxes(struct flame_boxes *boxes)
{
    const struct call_tree *tree = boxes->tree;
    const struct call_node *nodes = tree->nodes.items;
    AUTO_FREE uint32_t *depths = must_calloc(tree->nodes.count, sizeof *depths);
    struct sizes sizes = {0};

    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct call_weights *weights = &nodes[i].weights;
        uint64_t weight = importance(tree, weights);
        uint64_t lightest_child = weight;
        int64_t totals = field_size(weights->total[AFTER]);
        int64_t selves = field_size(weights->self[AFTER]);

        if (call_tree_compares(tree)) {
            totals += field_size(weights->total[BEFORE]);
            selves += field_size(weights->self[BEFORE]);
        }
        for (uint32_t at = nodes[i].first_child; at; at = nodes[at].next_sibling) {
            uint64_t child = importance(tree, &nodes[at].weights);

            lightest_child = MIN_OF(lightest_child, child);
            depths[at] = depths[i] + 1;
        }

        int64_t place = field_size(depths[i] + 1) + field_size(tree->labels.count);

        /* It has a merged box for as long as it is kept and its lightest child is not. */
        add_size(&sizes, weight, place + totals + selves + place + 2 * totals);
        add_size(&sizes, lightest_child, -(place + 2 * totals));
    }

    uint64_t lightest = lightest_that_fits(&sizes, ROOM_FOR_BOXES);

    boxes->lightest_box = MAX_OF(lightest, boxes->lightest_label);
}

/* The boxes */

struct pending_box {
    struct flame_box box;
    uint32_t node;
};

struct box_stack {
    struct pending_box *items;
    size_t count, capacity;
};

/* The last name comes first, for a stack. */
static int compare_boxes(const void *left, const void *right, void *tree)
{
    return call_tree_compare_labels(tree, ((const struct flame_box *)right)->label,
                                    ((const struct flame_box *)left)->label);
}

static void push_children(struct box_stack *stack, const struct flame_boxes *boxes,
                          const struct pending_box *parent)
{
    const struct call_tree *tree = boxes->tree;
    const struct call_node *nodes = tree->nodes.items;
    struct flame_box merged = {MERGED_LABEL, parent->box.depth + 1};
    size_t first = stack->count;
    uint64_t start = parent->box.start;

    for (uint32_t at = nodes[parent->node].first_child; at; at = nodes[at].next_sibling) {
        if (importance(tree, &nodes[at].weights) >= boxes->lightest_box) {
            *ARRAY_PUSH(stack) =
                (struct pending_box){{nodes[at].label, merged.depth, 0, nodes[at].weights}, at};
        } else {
            add_weights(merged.weights.self, nodes[at].weights.total);
            add_weights(merged.weights.total, nodes[at].weights.total);
        }
    }
    qsort_r(stack->items + first, stack->count - first, sizeof *stack->items, compare_boxes,
            (void *)tree);

    if (merged.weights.total[AFTER] || merged.weights.total[BEFORE])
        *ARRAY_PUSH(stack) = (struct pending_box){merged};

    for (size_t i = stack->count; i-- > first;) {
        stack->items[i].box.start = start;
        start += stack->items[i].box.weights.total[AFTER];
    }
}

static void lay_out(struct flame_boxes *boxes)
{
    struct box_stack stack = {0};

    *ARRAY_PUSH(&stack) = (struct pending_box){{.weights = boxes->tree->nodes.items[0].weights}};
    while (stack.count) {
        struct pending_box next = stack.items[--stack.count];
        double change = fabs(flame_change(boxes->tree, &next.box));

        *ARRAY_PUSH(boxes) = next.box;
        boxes->largest_change = MAX_OF(boxes->largest_change, change);
        if (next.box.label != MERGED_LABEL)
            push_children(&stack, boxes, &next);
    }
    free(stack.items);
}

void flame_boxes_init(struct flame_boxes *boxes, const struct call_tree *tree)
{
    CLEANUP(hot_rows_deinit) struct hot_rows rows = {0};

    *boxes = (struct flame_boxes){tree};
    boxes->label_weights = must_calloc(tree->labels.count, sizeof *boxes->label_weights);
    boxes->label_weights[0] = tree->nodes.items[0].weights;

    hot_rows_by_label(&rows, tree);
    for (size_t i = 0; i < rows.count; i++)
        boxes->label_weights[rows.items[i].frame] = rows.items[i].weights;

    fit_labels(boxes);
    fit_boxes(boxes);
    lay_out(boxes);
}

/* A line of settings; one for each label, the merged box's first; an empty one; one for each box.
 */
void flame_boxes_write(const struct flame_boxes *boxes, struct buffer *out)
{
    const struct call_tree *tree = boxes->tree;
    AUTO_FREE uint32_t *numbers = must_calloc(tree->labels.count, sizeof *numbers);
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    size_t sides = call_tree_compares(tree) ? SIDE_COUNT : 1;
    uint32_t written = 1;

    buffer_add_decimal(out, sides);
    add_field(out, text_of(tree->set->unit));
    add_number(out, boxes->lightest_box);
    add_number(out, boxes->lightest_label);
    add_number(out, boxes->lightest_whole_name);
    add_label(out, boxes, MERGED_LABEL, &scratch);

    for (uint32_t i = 0; i < tree->labels.count; i++) {
        uint64_t weight = importance(tree, &boxes->label_weights[i]);

        if (i && weight < boxes->lightest_label)
            continue;

        numbers[i] = written++;
        add_label(out, boxes, i, &scratch);
        if (tree->details.count && weight >= boxes->lightest_whole_name)
            add_whole_name(out, tree, i);
    }

    buffer_add_char(out, '\n');
    for (size_t i = 0; i < boxes->count; i++) {
        const struct flame_box *box = &boxes->items[i];

        buffer_add_char(out, '\n');
        buffer_add_decimal(out, box->depth);
        add_number(out, box->label == MERGED_LABEL ? 0 : numbers[box->label]);
        add_figures(out, &box->weights, sides);
    }
}
