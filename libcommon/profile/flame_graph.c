#include "profile/flame_graph.h"

#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "profile/flame_boxes.h"

/* web/svg.js lays the boxes out again by the same numbers, for the width of the window. */
#define WIDTH 1200
#define MARGIN 10
#define ROW_HEIGHT 16
#define CHARACTER_WIDTH 7.3
#define HEADER_HEIGHT 56
#define FOOTER_HEIGHT 30

/* Past so many boxes, the narrowest are left to the script. */
#define MOST_DRAWN 10000

#define PAPER "#fdfcf8"

EMBED_TEXT(flame_graph_script, WEB_FILE("profile.js") WEB_FILE("svg.js"));

struct drawing {
    const struct flame_boxes *boxes;
    struct buffer *out;
    struct buffer name;
    unsigned floor;
};

static double width_of(const struct call_tree *tree, uint64_t weight)
{
    return (WIDTH - 2 * MARGIN) * call_tree_share(tree, AFTER, weight);
}

/* As changeColour() in web/profile.js. `change` is a part of the largest one. */
static void add_change_colour(struct buffer *out, double change)
{
    double strength = fabs(change) * (2 - fabs(change));

    buffer_format(out, "hsl(%d,%.0f%%,%.0f%%)", change > 0 ? 4 : 215, MIN_OF(400 * strength, 85),
                  90 - 26 * strength);
}

/* As caption() in web/profile.js, but it counts bytes. */
static void add_caption(struct buffer *out, struct flame_name name, double width)
{
    size_t room = (size_t)MAX_OF((width - 4) / CHARACTER_WIDTH, 0);
    struct text text = name.text;
    size_t start = 0;
    size_t end = text.size;

    if (room < 3)
        return;

    if (text.size > room && text.size - name.scope_size + 2 <= room) {
        start = text.size - (room - 2);
        buffer_add_string(out, "..");
    } else if (text.size > room) {
        start = name.scope_size;
        end = text.size - start <= room ? text.size : start + room - 2;
    }

    while (start < end && (text.data[start] & 0xc0) == 0x80)
        start++;
    while (start < end && end < text.size && (text.data[end] & 0xc0) == 0x80)
        end--;

    escape_xml(out, text_skip(text_head(text, end), start));
    buffer_add_string(out, end < text.size ? ".." : "");
}

static void add_fill(struct drawing *drawing, const struct flame_box *box, struct flame_name name)
{
    const struct flame_boxes *boxes = drawing->boxes;

    if (name.kind == FRAME_MISSING)
        buffer_add_string(drawing->out, "url(#stripes)");
    else if (call_tree_compares(boxes->tree))
        add_change_colour(drawing->out,
                          flame_change(boxes->tree, box) / MAX_OF(boxes->largest_change, 0.01));
    else
        flame_add_colour(drawing->out, name.kind, name.text);
}

static void add_box(struct drawing *drawing, size_t number)
{
    const struct call_tree *tree = drawing->boxes->tree;
    const struct flame_box *box = &drawing->boxes->items[number];
    const uint64_t *total = box->weights.total;
    struct flame_name name = flame_name_of(tree, box->label, &drawing->name);
    struct buffer *out = drawing->out;
    double x = MARGIN + width_of(tree, box->start);
    double width = width_of(tree, total[AFTER]);
    unsigned y = drawing->floor - (box->depth + 1) * ROW_HEIGHT;

    buffer_format(out, "<g data-box=\"%zu\"><title>", number);
    escape_xml(out, name.text);
    buffer_format(out, " (%" PRIu64 " ", total[AFTER]);
    escape_xml(out, text_of(tree->set->unit));
    buffer_format(out, ", %.2f%%", 100 * call_tree_share(tree, AFTER, total[AFTER]));
    if (call_tree_compares(tree))
        buffer_format(out, "; %.2f%% before", 100 * call_tree_share(tree, BEFORE, total[BEFORE]));

    buffer_format(out, ")</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"", x,
                  y, width, ROW_HEIGHT - 1);
    add_fill(drawing, box, name);
    buffer_format(out, "\"/><text x=\"%.2f\" y=\"%u\">", x + 3, y + ROW_HEIGHT - 4);
    add_caption(out, name, width);
    buffer_add_string(out, "</text></g>\n");
}

static size_t count_heavier(const struct flame_boxes *boxes, uint64_t weight)
{
    size_t count = 0;

    for (size_t i = 0; i < boxes->count; i++)
        count += boxes->items[i].weights.total[AFTER] > weight;
    return count;
}

static void add_boxes(struct drawing *drawing)
{
    const struct flame_boxes *boxes = drawing->boxes;
    uint64_t all = boxes->items[0].weights.total[AFTER];
    uint64_t too_light = 0;

    /* It starts at a quarter of a pixel. */
    for (uint64_t parts = (uint64_t)4 * WIDTH; parts > 1; parts /= 2) {
        if (count_heavier(boxes, too_light) > MOST_DRAWN)
            too_light = all / parts;
    }

    buffer_format(drawing->out, "<g id=\"frames\" data-floor=\"%u\">\n", drawing->floor);
    for (size_t i = 0; i < boxes->count; i++) {
        if (boxes->items[i].weights.total[AFTER] > too_light)
            add_box(drawing, i);
    }
    buffer_add_string(drawing->out, "</g>\n");
}

static void add_legend(struct buffer *out, bool compares)
{
    static const char *const kinds[] = {[FRAME_USER] = "user",
                                        [FRAME_INLINED] = "inlined",
                                        [FRAME_KERNEL] = "kernel",
                                        [FRAME_JIT] = "JIT"};
    static const char *const changes[] = {"less", "same", "more"};

    for (unsigned i = 0; i < (compares ? COUNT_OF(changes) : COUNT_OF(kinds)); i++) {
        buffer_format(out, "<circle cx=\"%u\" cy=\"40\" r=\"6\" fill=\"", MARGIN + 6 + 80 * i);
        if (compares)
            add_change_colour(out, (double)i - 1);
        else
            flame_add_colour(out, i, (struct text){0});
        buffer_format(out, "\"/><text x=\"%u\" y=\"44\">%s</text>\n", MARGIN + 16 + 80 * i,
                      compares ? changes[i] : kinds[i]);
    }
}

/* They come after the boxes, since the script keeps them in view over those. */
static void add_controls(const struct drawing *drawing, const char *title)
{
    const struct profile_set *set = drawing->boxes->tree->set;
    CLEANUP(buffer_deinit) struct buffer whole = {0};
    struct buffer *out = drawing->out;

    buffer_format(out,
                  "<g id=\"header\"><rect width=\"100%%\" height=\"%d\" fill=\"" PAPER "\"/>\n"
                  "<text id=\"title\" x=\"50%%\" y=\"22\" font-size=\"16\" text-anchor=\"middle\">",
                  HEADER_HEIGHT - 4);
    escape_xml(out, text_of(title));
    buffer_format(out,
                  "</text>\n"
                  "<text id=\"unzoom\" x=\"%d\" y=\"22\" display=\"none\">Reset Zoom</text>\n"
                  "<text id=\"search\" x=\"99%%\" y=\"22\" text-anchor=\"end\">Search</text>\n"
                  "<text id=\"matched\" x=\"99%%\" y=\"44\" text-anchor=\"end\"/>\n",
                  MARGIN);
    add_legend(out, set->profiles[BEFORE]);

    profile_set_describe(set, AFTER, &whole);
    if (drawing->boxes->lightest_box)
        buffer_format(&whole, "; calls of less than %" PRIu64 " %s are merged",
                      drawing->boxes->lightest_box, set->unit);

    buffer_format(out,
                  "</g>\n<g id=\"footer\" transform=\"translate(0 %u)\">"
                  "<rect width=\"100%%\" height=\"%d\" fill=\"" PAPER "\"/>"
                  "<text id=\"details\" x=\"%d\" y=\"20\">",
                  drawing->floor, FOOTER_HEIGHT, MARGIN);
    escape_xml(out, buffer_text(&whole));
    buffer_add_string(out, "</text></g>\n");
}

void flame_graph_write(const struct call_tree *tree, const char *title, struct buffer *out)
{
    CLEANUP(flame_boxes_deinit) struct flame_boxes boxes;
    struct drawing drawing = {&boxes, out};
    unsigned rows = 0;

    flame_boxes_init(&boxes, tree);
    for (size_t i = 0; i < boxes.count; i++) {
        if (boxes.items[i].weights.total[AFTER])
            rows = MAX_OF(rows, boxes.items[i].depth + 1);
    }
    drawing.floor = HEADER_HEIGHT + rows * ROW_HEIGHT;

    buffer_format(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" viewBox=\"0 0 %d %u\" "
        "font-family=\"monospace\" font-size=\"12\">\n"
        "<style>svg { background: " PAPER " } #frames g, #search, #unzoom { cursor: pointer } "
        "#frames g:hover rect { stroke: black; stroke-width: 0.5 } "
        "#frames text { pointer-events: none } #search, #unzoom { fill: #1a56b0 }</style>\n"
        "<pattern id=\"stripes\" width=\"8\" height=\"8\" patternUnits=\"userSpaceOnUse\" "
        "patternTransform=\"rotate(45)\"><path d=\"M0 0h4v8H0z\" fill=\"#ccc\"/></pattern>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"" PAPER "\"/>\n",
        WIDTH, drawing.floor + FOOTER_HEIGHT);
    add_boxes(&drawing);
    add_controls(&drawing, title);

    buffer_add_string(out, "<metadata id=\"profile\">");
    flame_boxes_write(&boxes, out);
    buffer_format(out, "</metadata>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
                  flame_graph_script);
    buffer_deinit(&drawing.name);
}
