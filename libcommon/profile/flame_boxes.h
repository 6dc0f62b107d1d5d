/*
 * A call tree as the SVG and the page carry it: a list of boxes, cut down to a size that a browser
 * can open. The lightest calls of each caller become one merged box. The functions' own figures are
 * taken before that, and stay exact. It borrows the tree.
 */
#pragma once

#include "profile/call_tree.h"

/* The label of a merged box is this, and not one of the tree's. */
#define MERGED_LABEL UINT32_MAX

struct flame_box {
    uint32_t label, depth;
    uint64_t start; /* the weight to its left */
    struct call_weights weights;
};

struct flame_boxes {
    const struct call_tree *tree;

    struct flame_box *items; /* each comes before those that it calls, and those by name */
    size_t count, capacity;

    struct call_weights *label_weights; /* over the whole tree */
    double largest_change;              /* of any box's share, in a comparison */

    /* What is lighter than these is left out. Each is 0 when all of its kind fit. */
    uint64_t lightest_box, lightest_label, lightest_whole_name;
};

void flame_boxes_init(struct flame_boxes *boxes, const struct call_tree *tree);
void flame_boxes_deinit(struct flame_boxes *boxes);

/* Appends all of it as lines of XML text, for readProfile() in web/profile.js. */
void flame_boxes_write(const struct flame_boxes *boxes, struct buffer *out);

/* How a label is shown. */
struct flame_name {
    enum frame_kind kind;
    struct text text;  /* escaped for a terminal, but not for XML; it lies in `scratch` */
    size_t scope_size; /* the namespace or package that it starts with, which matters least */
};

struct flame_name flame_name_of(const struct call_tree *tree, uint32_t label,
                                struct buffer *scratch);

/* A name always gets the same shade of its kind's colour. */
void flame_add_colour(struct buffer *out, enum frame_kind kind, struct text name);

/* How the box's share of its profile grew: from -1 to 1. */
static inline double flame_change(const struct call_tree *tree, const struct flame_box *box)
{
    return call_tree_share(tree, AFTER, box->weights.total[AFTER]) -
           call_tree_share(tree, BEFORE, box->weights.total[BEFORE]);
}

/* Defines `name` as a string with the contents of files, each given as WEB_FILE("x.js"). */
#define WEB_FILE(path) ".incbin \"libcommon/profile/web/" path "\"\n"
#define EMBED_TEXT(name, files)                                                                    \
    __asm__(".pushsection .rodata." #name ", \"a\"\n" #name ":\n" files ".byte 0\n.popsection");   \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT */
