/*
 * The stacks of a profile, or of two that are compared, merged by what is shown of each frame. The
 * folded lines, the table, the callers and the graphs are all views of this tree. It owns its nodes
 * and labels, and borrows the profiles. All zero is an empty one.
 */
#pragma once

#include "profile/call_nodes.h"

/* What tells two nodes apart. The first four are facts of a task, and the rest of a frame. */
enum call_key {
    BY_COMMAND = 1 << 0,
    BY_PID = 1 << 1,
    BY_THREAD = 1 << 2,
    BY_CPU = 1 << 3,
    BY_MODULE = 1 << 4,
    BY_FUNCTION = 1 << 5,
    BY_LINE = 1 << 6,
    BY_ADDRESS = 1 << 7,
};

#define BY_FRAME (BY_MODULE | BY_FUNCTION | BY_LINE | BY_ADDRESS)

enum frame_kind {
    FRAME_USER,
    FRAME_INLINED,
    FRAME_KERNEL,
    FRAME_JIT,
    FRAME_MISSING, /* [truncated] or [gap] */
    FRAME_TASK,    /* a command, or the root */
    FRAME_MERGED,  /* in a graph: calls that are too many to keep */
    FRAME_KIND_COUNT,
};

struct call_tree_style {
    struct naming naming;
    unsigned keys;
    bool has_kinds;   /* namesakes of two kinds stay apart */
    bool has_details; /* labels get their details */
    bool is_folded;   /* a label is only a name, ready for a folded line: "f:12_[k]" */
};

#define NO_ADDRESS UINT64_MAX

/* What the keys leave out is 0. It has no padding, since it is compared as bytes. */
struct label_key {
    uint64_t address;              /* a vaddr where there is one, else an offset or NO_ADDRESS */
    uint32_t name, module, source; /* in the tree's texts, where 0 is unknown */
    uint32_t line;
    uint32_t pid, thread, cpu; /* UINT32_MAX when unknown */
    uint32_t kind;
};

struct call_label {
    struct label_key key;
    enum frame_kind kind; /* FRAME_INLINED only if every copy is */
};

/* More about a label, for a reader who asks. The texts are the profile's. */
struct label_details {
    const char *path;
    struct frame busiest; /* the line with the greatest total */
    uint64_t busiest_weight;
    bool has_namesakes; /* overloads, or instances of a template, share the label */
};

struct call_tree {
    const struct profile_set *set;
    struct naming naming;
    struct call_nodes nodes; /* the root's children are the tasks */

    struct {
        struct call_label *items; /* the first is the root's */
        size_t count, capacity;
    } labels;
    struct {
        struct label_details *items;
        size_t count, capacity;
    } details;
    struct string_table texts; /* not escaped, unless they are folded */
};

void call_tree_build(struct call_tree *tree, const struct profile_set *set,
                     const struct call_tree_style *style);
void call_tree_deinit(struct call_tree *tree);

static inline struct text call_tree_text(const struct call_tree *tree, uint32_t number)
{
    return number ? tree->texts.items[number] : (struct text){0};
}

static inline struct text call_tree_name(const struct call_tree *tree, uint32_t label)
{
    return tree->texts.items[tree->labels.items[label].key.name];
}

static inline bool call_tree_compares(const struct call_tree *tree)
{
    return tree->set->profiles[BEFORE] != NULL;
}

/* A weight as a fraction of its own profile. */
static inline double call_tree_share(const struct call_tree *tree, enum side side, uint64_t weight)
{
    return (double)weight / (double)MAX_OF(tree->nodes.items[0].weights.total[side], 1);
}

/* By name first. No two labels are equal. */
int call_tree_compare_labels(const struct call_tree *tree, uint32_t a, uint32_t b);
