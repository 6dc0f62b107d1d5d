#include "profile/copied_stack.h"

#include <stdlib.h>

#define FIRST_BYTES_OF_SAME 768
#define FIRST_BYTES_OF_OTHER 1536
#define LOCALITY 0

#define PLAIN_STEPS 32

/* precise_address.c looks at so many. */
#define LEAST_WHOLE_FRAMES 2

/* A walk with the registers that it borrows. */
struct sample_walk {
    struct walk walk;
    struct registers registers;
};

void walked_frames_deinit(struct walked_frames *walked)
{
    free(walked->frames.items);
    free(walked->outer.items);
    free(walked->new_sites.items);
}

/* One walk */

static enum stack_fault fault_of(const struct walk *walk)
{
    const struct memory_window *copy = &walk->start.stack;

    switch (walk->end) {
    case WALK_COMPLETE:
        return FAULT_NONE;
    case WALK_NO_FILE:
        return FAULT_NO_FILE;
    case WALK_NO_RULE:
    case WALK_NO_REGISTER:
        return FAULT_NO_RULE;
    case WALK_NO_MEMORY:
        return !copy->bytes.size                 ? FAULT_NOT_COPIED
               : walk->end_address < copy->start ? FAULT_DAMAGED
                                                 : FAULT_COPY_TOO_SMALL;
    default:
        return FAULT_DAMAGED;
    }
}

static struct walk *start_walk(struct sample_walk *both, const struct copied_stack *copy,
                               struct site_cache *cache, bool is_short_only)
{
    registers_read_words(&both->registers, copy->words,
                         cursor_over(copy->registers, copy->target.big_endian));
    walk_init(&both->walk, &(struct walk_start){cache, copy->space, copy->target, &both->registers,
                                                copy->memory, .is_short_only = is_short_only});
    return &both->walk;
}

/*
 * A walk mostly waits for its stack to come from memory, so it prefetches the next sample's. If
 * that is the same thread's, its outer frames mostly lie where this one's do. Inlined, since gcc
 * drops a call of a function that only prefetches.
 */
static inline __attribute__((always_inline)) struct memory_window
start_fetching(const struct copied_stack *copy, const struct copied_stack *next)
{
    if (!next || !next->memory.bytes.size)
        return (struct memory_window){0};

    const struct memory_window *memory = &next->memory;
    bool is_same_stack = copy->space == next->space &&
                         memory->start < copy->memory.start + copy->memory.bytes.size &&
                         copy->memory.start < memory->start + memory->bytes.size;
    size_t size = is_same_stack ? FIRST_BYTES_OF_SAME : FIRST_BYTES_OF_OTHER;
    const uint8_t *end = memory->bytes.data + MIN_OF(size, memory->bytes.size);

    for (const uint8_t *line = next->registers.data; line < end; line += CACHE_LINE_SIZE)
        __builtin_prefetch(line, 0, LOCALITY);
    return is_same_stack ? *memory : (struct memory_window){0};
}

static void note_new_site(struct walked_frames *walked, const struct walk *walk, bool is_outer)
{
    struct site *site = walk->site;
    const struct mapping *mapping =
        space_mapping_at(walk->start.space, lookup_byte(site->address, !site->rule.is_exact));
    size_t position = is_outer ? walked->outer.count : walked->frames.count;

    if (site->module && !known_sites_update(walk->start.cache->argument, mapping, site))
        *ARRAY_PUSH(&walked->new_sites) =
            (struct new_site){*site, mapping, (uint32_t)position, is_outer};
}

static void add_plain_frames(struct walked_frames *walked, struct walk *walk,
                             struct memory_window next)
{
    for (size_t count = PLAIN_STEPS; count == PLAIN_STEPS; walked->outer.count += count) {
        walked->outer.items = array_reserve(walked->outer.items, &walked->outer.capacity,
                                            walked->outer.count + PLAIN_STEPS, sizeof(uint32_t));

        uint32_t *tags = walked->outer.items + walked->outer.count;

        count = walk_next_tags(walk, tags, PLAIN_STEPS, next);
        for (size_t i = 0; i < count; i++)
            tags[i] = tag_location(tags[i]);
    }
}

/* Past `most_whole` frames, it adds only their locations. True when any frame follows a gap. */
static bool add_frames(struct walked_frames *walked, struct walk *walk, size_t most_whole,
                       struct memory_window next)
{
    bool has_gap = false;

    while (walk_next(walk)) {
        bool is_outer = walk->depth > most_whole;

        has_gap |= walk->has_gap;
        if (!walk->site->tag)
            note_new_site(walked, walk, is_outer);

        if (is_outer)
            *ARRAY_PUSH(&walked->outer) = site_location(walk->site);
        else
            *ARRAY_PUSH(&walked->frames) =
                (struct sample_frame){walk->site->address, site_location(walk->site),
                                      (uint8_t)walk->method, walk->has_gap};

        if (walk->depth >= most_whole)
            add_plain_frames(walked, walk, next);
    }
    return has_gap;
}

static size_t most_whole_frames(const struct copied_stack *copy)
{
    return copy->is_only_counted ? LEAST_WHOLE_FRAMES : SIZE_MAX;
}

void copied_stack_walk(struct user_code *user, const struct copied_stack *copy,
                       const struct copied_stack *next, struct walked_frames *walked,
                       struct sample *sample)
{
    size_t kernel_frames = walked->frames.count;
    struct sample_walk both;

    if (add_frames(walked, start_walk(&both, copy, user->sites, false), most_whole_frames(copy),
                   start_fetching(copy, next)))
        sample->gap = FAULT_UNPROVEN_CALLER;

    /* Only a whole frame can say that it follows a gap. */
    if (sample->gap && walked->outer.count) {
        walked->frames.count = kernel_frames;
        walked->outer.count = 0;
        add_frames(walked, start_walk(&both, copy, user->sites, false), SIZE_MAX,
                   (struct memory_window){0});
    }
    sample_set_cut(sample, fault_of(&both.walk));
}

/* On another thread */

/* A site that needs more passes for one that is no code, so the walk ends there. */
static void fill_if_quick(void *known, struct site *site, struct space *space,
                          const struct frame_target *target, bool is_exact)
{
    const struct mapping *mapping = space_mapping_at(space, lookup_byte(site->address, !is_exact));

    if (!known_sites_fill(known, mapping, site, target, is_exact))
        *site = (struct site){site->address, .rule = {.kind = SITE_NOT_CODE, .is_exact = is_exact}};
}

struct site_cache *copied_stack_make_cache(const struct user_code *user)
{
    return site_cache_create(fill_if_quick, (void *)&user->known);
}

struct walk_result copied_stack_try_walk(struct site_cache *cache, const struct copied_stack *copy,
                                         const struct copied_stack *next,
                                         struct walked_frames *walked)
{
    struct sample_walk both;
    struct walk *walk = start_walk(&both, copy, cache, true);
    struct walk_result result = {{(uint32_t)walked->frames.count},
                                 {(uint32_t)walked->outer.count},
                                 {(uint32_t)walked->new_sites.count}};
    bool has_gap = add_frames(walked, walk, most_whole_frames(copy), start_fetching(copy, next));

    result.frames.count = (uint32_t)walked->frames.count - result.frames.first;
    result.outer.count = (uint32_t)walked->outer.count - result.outer.first;
    result.new_sites.count = (uint32_t)walked->new_sites.count - result.new_sites.first;
    result.cut = fault_of(walk);

    /* Past the copy, only a mapped file could have what it needs. */
    result.is_done =
        !has_gap &&
        (walk->end == WALK_COMPLETE ||
         (walk->end == WALK_NO_MEMORY && !space_mapping_at(copy->space, walk->end_address)));
    return result;
}

/* Where calls use a link register, only its symbol shows that a thread has no frames yet. */
static bool may_be_newborn(struct user_code *user, const struct copied_stack *copy)
{
    struct sample_walk both;

    return copy->target.arch->unwind->link != NO_REGISTER &&
           walk_next(start_walk(&both, copy, user->sites, false)) &&
           both.walk.current.rule.kind != SITE_SHORT;
}

bool copied_stack_accept(struct user_code *user, const struct copied_stack *copy,
                         const struct walk_result *result, struct walked_frames *walked)
{
    if (!result->is_done || may_be_newborn(user, copy))
        return false;

    for (size_t i = 0; i < result->new_sites.count; i++) {
        struct new_site new = walked->new_sites.items[result->new_sites.first + i];
        uint32_t location = user_code_learn(user, copy->space, new.mapping, &new.site);

        if (new.is_outer)
            walked->outer.items[new.position] = location;
        else
            walked->frames.items[new.position].location = location;
    }
    return true;
}
