/*
 * Walks a copied stack for as long as short rules lead on, which for most is to the end. It takes
 * the same steps as unwind/walk.c, but by sites that are known by file and offset. So it opens no
 * file and changes nothing that is shared, and any thread may do it.
 */
#pragma once

#include "profile/copied_stack.h"

/* A frame that has no location yet. */
struct new_site {
    struct site site;
    const struct mapping *mapping;
    uint32_t position; /* in `outer` or else in `frames` */
    bool is_outer;
};

/* The frames of any number of stacks, one after another. It owns them. All zero is empty. */
struct walked_frames {
    struct frame_list frames;
    struct {
        uint32_t *items;
        size_t count, capacity;
    } outer; /* see struct sample */
    struct {
        struct new_site *items;
        size_t count, capacity;
    } new_sites;
};

void walked_frames_deinit(struct walked_frames *walked);

static inline void walked_frames_clear(struct walked_frames *walked)
{
    walked->frames.count = walked->outer.count = walked->new_sites.count = 0;
}

/* Which of them are one stack's, and how that ends. */
struct short_walk {
    struct {
        uint32_t first, count;
    } frames, outer, new_sites;

    bool has_ended;
    enum stack_fault cut;
    struct walk_point last; /* where the walker must go on from, if it has not */
};

/* One for each thread. It remembers the rules of new sites. The caller frees it. */
struct short_walker *short_walker_create(const struct known_sites *known);

/* Walks the first of `count` stacks, and prefetches the next. Those with no space are left out. */
struct short_walk short_walker_walk(struct short_walker *walker, const struct copied_stack *copies,
                                    size_t count, struct walked_frames *walked);
