/* Walks the copy of a stack that perf record --call-graph dwarf puts in each sample. */
#pragma once

#include "profile/stack_maker.h"

/* All of it is borrowed. Its space must not change until it has been walked. */
struct copied_stack {
    struct space *space;
    struct frame_target target;
    struct memory_window memory;
    struct span registers;
    const struct register_words *words; /* the layout of those */
    bool is_only_counted;               /* so all but its first frames need only their locations */
};

/* A frame that another thread could not give a location. */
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

/* Which of them are one stack's. */
struct walk_result {
    struct list_part {
        uint32_t first, count;
    } frames, outer, new_sites;
    enum stack_fault cut;
    bool is_done;
};

void walked_frames_deinit(struct walked_frames *walked);

static inline void walked_frames_clear(struct walked_frames *walked)
{
    walked->frames.count = walked->outer.count = walked->new_sites.count = 0;
}

/* Leaves the value alone when the sample lacks that register. */
static inline bool copied_stack_register(const struct copied_stack *copy, unsigned number,
                                         uint64_t *value)
{
    return register_words_get(copy->words, cursor_over(copy->registers, copy->target.big_endian),
                              number, value);
}

/* Adds its frames, and says in the sample how they end. `next` may be NULL, and is prefetched. */
void copied_stack_walk(struct user_code *user, const struct copied_stack *copy,
                       const struct copied_stack *next, struct walked_frames *walked,
                       struct sample *sample);

/* For another thread's walks. The caller frees it. */
struct site_cache *copied_stack_make_cache(const struct user_code *user);

/* For any thread. It gives up where it would have to open a file, or to change anything shared. */
struct walk_result copied_stack_try_walk(struct site_cache *cache, const struct copied_stack *copy,
                                         const struct copied_stack *next,
                                         struct walked_frames *walked);

/* Gives the new sites of such a walk their locations. False when it must be walked again. */
bool copied_stack_accept(struct user_code *user, const struct copied_stack *copy,
                         const struct walk_result *result, struct walked_frames *walked);
