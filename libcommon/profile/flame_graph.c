#include "profile/flame_graph.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/hash.h"

/* flame_graph.js lays the boxes out again by the same numbers. */
#define WIDTH 1200
#define MARGIN 10
#define ROW_HEIGHT 16
#define CHARACTER_WIDTH 7.3
#define HEADER_HEIGHT 56
#define FOOTER_HEIGHT 30

/* In a large tree, narrower boxes are drawn only once a zoom widens them. */
#define SMALL_TREE 5000
#define NARROWEST 0.3

__asm__(".pushsection .rodata.flame_graph_script, \"a\"\n"
        "flame_graph_script: .incbin \"libcommon/profile/flame_graph.js\"\n"
        ".byte 0\n"
        ".popsection");
extern const char flame_graph_script[] __attribute__((visibility("hidden")));

static const struct {
    const char *name;
    unsigned hue, saturation;
} palette[] = {
    [FRAME_USER] = {"user", 10, 85},     [FRAME_INLINED] = {"inlined", 185, 55},
    [FRAME_KERNEL] = {"kernel", 42, 95}, [FRAME_JIT] = {"JIT", 115, 50},
    [FRAME_NO_CODE] = {NULL, 230, 12},
};

struct box {
    uint32_t node, depth;
    uint64_t start;
};

struct box_list {
    struct box *items;
    size_t count, capacity;
};

/* The last name comes first, for a stack. */
static int compare_boxes(const void *left, const void *right, void *argument)
{
    const struct call_tree *tree = argument;
    uint32_t a = tree->items[((const struct box *)right)->node].label;
    uint32_t b = tree->items[((const struct box *)left)->node].label;
    int order = text_compare(call_tree_label(tree, a), call_tree_label(tree, b));

    return order ? order : (int)call_tree_kind(tree, a) - (int)call_tree_kind(tree, b);
}

/* Each box comes before those above it, and those by name. */
static void lay_out(const struct call_tree *tree, struct box_list *boxes)
{
    struct box_list stack = {0};

    *ARRAY_PUSH(&stack) = (struct box){0};
    while (stack.count) {
        struct box box = stack.items[--stack.count];
        size_t first = stack.count;

        *ARRAY_PUSH(boxes) = box;
        for (uint32_t at = tree->items[box.node].first_child; at; at = tree->items[at].next_sibling)
            *ARRAY_PUSH(&stack) = (struct box){at, box.depth + 1};

        qsort_r(stack.items + first, stack.count - first, sizeof box, compare_boxes, (void *)tree);
        for (size_t i = stack.count; i-- > first;) {
            stack.items[i].start = box.start;
            box.start += tree->items[stack.items[i].node].total;
        }
    }
    free(stack.items);
}

/* A name always gets the same shade of its kind's colour. */
static void add_colour(struct buffer *out, enum frame_kind kind, struct text name)
{
    uint64_t hash = name.size ? hash64(name.data, name.size, 0) : 0;

    buffer_format(out, "hsl(%u,%u%%,%u%%)", palette[kind].hue + (unsigned)(hash % 10),
                  palette[kind].saturation, 64 + (unsigned)(hash / 10 % 12));
}

/* As much of the name as fits. */
static void add_caption(struct buffer *out, struct text name, double width)
{
    double room = (width - 4) / CHARACTER_WIDTH;
    size_t size = room < 3 ? 0 : (size_t)room;
    bool is_cut = size && size < name.size;

    for (size -= is_cut ? 2 : 0; is_cut && size && (name.data[size] & 0xc0) == 0x80;)
        size--;

    escape_xml(out, text_head(name, size));
    buffer_add_string(out, is_cut ? ".." : "");
}

static void add_box(struct buffer *out, const struct call_tree *tree, struct box box, size_t number,
                    unsigned floor, const char *unit)
{
    const struct call_node *node = &tree->items[box.node];
    struct text name = call_tree_label(tree, node->label);
    double all = (double)MAX_OF(tree->items[0].total, 1);
    double x = MARGIN + (WIDTH - 2 * MARGIN) * (double)box.start / all;
    double width = (WIDTH - 2 * MARGIN) * (double)node->total / all;
    unsigned y = floor - (box.depth + 1) * ROW_HEIGHT;

    if (width < NARROWEST && tree->count > SMALL_TREE)
        return;

    buffer_format(out, "<g data-box=\"%zu\"><title>", number);
    escape_xml(out, name);
    buffer_format(out, " (%" PRIu64 " ", node->total);
    escape_xml(out, text_of(unit));
    buffer_format(out,
                  ", %.2f%%)</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"",
                  100 * (double)node->total / all, x, y, width, ROW_HEIGHT - 1);
    add_colour(out, call_tree_kind(tree, node->label), name);
    buffer_format(out, "\"/><text x=\"%.2f\" y=\"%u\">", x + 3, y + ROW_HEIGHT - 4);
    add_caption(out, name, width);
    buffer_add_string(out, "</text></g>\n");
}

/* The unit; a line for each label; an empty line; and each box's depth, label and weight. */
static void add_tree(struct buffer *out, const struct call_tree *tree, const struct box_list *boxes,
                     const char *unit)
{
    buffer_add_string(out, "<metadata id=\"tree\">");
    escape_xml(out, text_of(unit));

    for (uint32_t i = 0; i < tree->labels.count; i++) {
        buffer_add_char(out, '\n');
        add_colour(out, call_tree_kind(tree, i), call_tree_label(tree, i));
        buffer_add_char(out, ' ');
        escape_xml(out, call_tree_label(tree, i));
    }

    buffer_add_char(out, '\n');
    for (size_t i = 0; i < boxes->count; i++) {
        const struct call_node *node = &tree->items[boxes->items[i].node];
        uint64_t numbers[] = {boxes->items[i].depth, node->label, node->total};

        for (size_t j = 0; j < COUNT_OF(numbers); j++) {
            buffer_add_char(out, j ? ' ' : '\n');
            buffer_add_decimal(out, numbers[j]);
        }
    }
    buffer_add_string(out, "</metadata>\n");
}

static void add_frame(struct buffer *out, const char *title, unsigned height)
{
    buffer_format(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
                  "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"12\">\n"
                  "<style>#frames g, #search, #unzoom { cursor: pointer } "
                  "#frames g:hover rect { stroke: black; stroke-width: 0.5 } "
                  "#frames text { pointer-events: none } "
                  "#search, #unzoom { fill: #1a56b0 }</style>\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcf8\"/>\n"
                  "<text id=\"title\" x=\"%d\" y=\"22\" font-size=\"16\" text-anchor=\"middle\">",
                  WIDTH, height, WIDTH, height, WIDTH / 2);
    escape_xml(out, text_of(title));

    buffer_format(out,
                  "</text>\n"
                  "<text id=\"unzoom\" x=\"%d\" y=\"22\" display=\"none\">Reset Zoom</text>\n"
                  "<text id=\"search\" x=\"%d\" y=\"22\" text-anchor=\"end\">Search</text>\n"
                  "<text id=\"matched\" x=\"%d\" y=\"44\" text-anchor=\"end\"/>\n"
                  "<text id=\"details\" x=\"%d\" y=\"%u\"/>\n",
                  MARGIN, WIDTH - MARGIN, WIDTH - MARGIN, MARGIN, height - 10);

    for (unsigned kind = 0; palette[kind].name; kind++) {
        buffer_format(out, "<circle cx=\"%u\" cy=\"40\" r=\"6\" fill=\"", MARGIN + 6 + 90 * kind);
        add_colour(out, kind, (struct text){0});
        buffer_format(out, "\"/><text x=\"%u\" y=\"44\">%s</text>\n", MARGIN + 16 + 90 * kind,
                      palette[kind].name);
    }
}

void flame_graph_write(const struct call_tree *tree, const char *title, const char *unit,
                       struct buffer *out)
{
    struct box_list boxes = {0};
    unsigned rows = 0;

    lay_out(tree, &boxes);
    for (size_t i = 0; i < boxes.count; i++)
        rows = MAX_OF(rows, boxes.items[i].depth + 1);

    unsigned floor = HEADER_HEIGHT + rows * ROW_HEIGHT;

    add_frame(out, title, floor + FOOTER_HEIGHT);
    buffer_format(out, "<g id=\"frames\" data-floor=\"%u\">\n", floor);
    for (size_t i = 0; i < boxes.count; i++)
        add_box(out, tree, boxes.items[i], i, floor, unit);
    buffer_add_string(out, "</g>\n");

    add_tree(out, tree, &boxes, unit);
    buffer_format(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_graph_script);
    free(boxes.items);
}
