/* The paths that lead to one function of a call tree, or that lead on from it. */
#pragma once

#include "profile/call_tree.h"

enum call_direction { TO_CALLERS, TO_CALLEES };

struct call_step {
    uint32_t label;
    uint32_t depth; /* 0 for the function itself */
    uint64_t total[SIDE_COUNT];
};

/* A step comes before those that continue it, and the heaviest of those first. */
struct call_paths {
    struct call_step *items;
    size_t count, capacity;
};

/*
 * The paths start once for each function that `name` means: see function_choice.h. A sample counts
 * once for each, and the function's calls to itself are no steps.
 */
bool call_paths_find(struct call_paths *paths, const struct call_tree *tree, struct text name,
                     enum call_direction direction, struct error *error);

/* Keeps the `count` steps that matter most: the heavy ones, and those near the function. */
void call_paths_trim(struct call_paths *paths, const struct call_tree *tree, size_t count);

void call_paths_deinit(struct call_paths *paths);
