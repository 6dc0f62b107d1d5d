/*
 * A profile's stacks merged by the names that are shown: what folded lines, a flame graph and the
 * hottest functions are all drawn from. The tree owns its nodes and labels. All zero is empty.
 */
#pragma once

#include "profile/profile.h"

enum frame_kind { FRAME_USER, FRAME_INLINED, FRAME_KERNEL, FRAME_JIT, FRAME_NO_CODE };

struct call_tree_style {
    struct naming naming;
    bool lines;     /* name:LINE */
    bool periods;   /* weigh by the periods, and not by the samples */
    bool has_kinds; /* namesakes of two kinds stay apart */
    bool is_folded; /* labels are fit for a folded line, and with kinds end in _[k] and the like */
};

struct call_node {
    uint32_t label, parent;
    uint32_t first_child, next_sibling; /* 0 when there is none; in no order */
    uint64_t self, total;
};

/* Node 0 is the root, and its children are the threads' names. A parent comes before its children.
 */
struct call_tree {
    struct call_node *items;
    size_t count, capacity;
    struct string_table labels; /* each is a kind, and then text that is safe to print */
};

void call_tree_build(struct call_tree *tree, const struct profile *profile,
                     const struct call_tree_style *style);
void call_tree_deinit(struct call_tree *tree);

static inline struct text call_tree_label(const struct call_tree *tree, uint32_t label)
{
    return text_skip(tree->labels.items[label], 1);
}

static inline enum frame_kind call_tree_kind(const struct call_tree *tree, uint32_t label)
{
    return (enum frame_kind)tree->labels.items[label].data[0];
}

struct hot_function {
    uint32_t label;
    uint64_t self, total; /* recursion counts once */
};

/* One for each label, the most self first. The caller frees them. */
struct hot_function *call_tree_hottest(const struct call_tree *tree);
