#include "profile/short_walk.h"

#include <stdlib.h>

#include "base/parallel.h"

#define MOST_STUDIED 1024

/* precise_address.c looks at so many. */
#define LEAST_WHOLE_FRAMES 2

#define FIRST_BYTES_FETCHED 1024
#define FURTHEST_FETCHED 4

struct short_walker {
    const struct known_sites *known;

    /* A new site is met in many samples before the thread that adds to `known` gets to it. */
    struct studied_site {
        const struct module *module;
        uint64_t vaddr, function_vaddr;
        struct short_rule rule;
    } studied[MOST_STUDIED];
};

/* One walk. */
struct progress {
    struct short_walker *walker;
    const struct copied_stack *copy;
    struct walked_frames *walked;
    struct known_mapping mapping; /* of the last frame */
};

void walked_frames_deinit(struct walked_frames *walked)
{
    free(walked->frames.items);
    free(walked->outer.items);
    free(walked->new_sites.items);
}

struct short_walker *short_walker_create(const struct known_sites *known)
{
    struct short_walker *walker = must_calloc_lines(sizeof *walker);

    walker->known = known;
    return walker;
}

/* Sites */

/* NULL unless its file's rules are at hand, and that simple. The rule lasts until the next call. */
static __attribute__((noinline)) const struct short_rule *
add_new_site(const struct progress *progress, uint64_t pc, bool is_exact, bool is_outer)
{
    struct site site = known_mapping_site(&progress->mapping, pc, is_exact);
    struct walked_frames *walked = progress->walked;
    struct studied_site *studied =
        &progress->walker->studied[known_site_hash((uint32_t)site.vaddr) % MOST_STUDIED];

    if (studied->module != site.module || studied->vaddr != site.vaddr ||
        studied->rule.is_exact != is_exact) {
        if (!site_try_study(&site, progress->copy->target, is_exact))
            site.rule.kind = SITE_GENERAL;
        *studied = (struct studied_site){site.module, site.vaddr, site.function_vaddr, site.rule};
    }
    if (studied->rule.kind != SITE_SHORT)
        return NULL;

    site.rule = studied->rule;
    site.function_vaddr = studied->function_vaddr;
    *ARRAY_PUSH(&walked->new_sites) = (struct new_site){
        site, progress->mapping.mapping,
        (uint32_t)(is_outer ? walked->outer.count : walked->frames.count), is_outer};
    return &studied->rule;
}

/* Adds the frame at `pc`, and gives its rule. NULL when only the walker can judge that frame. */
static inline __attribute__((always_inline)) const struct short_rule *
add_frame(struct progress *progress, uint64_t pc, bool is_exact, bool is_outer,
          enum frame_method method)
{
    const struct copied_stack *copy = progress->copy;
    uint64_t byte = lookup_byte(pc, !is_exact);

    if (byte - progress->mapping.start >= progress->mapping.size &&
        !known_mapping_init(&progress->mapping, progress->walker->known,
                            space_mapping_at(copy->space, byte), copy->target.arch))
        return NULL;

    const struct known_site *known = known_mapping_find(&progress->mapping, pc, is_exact);
    const struct short_rule *rule =
        known ? &known->rule : add_new_site(progress, pc, is_exact, is_outer);
    uint32_t location = known ? tag_location(known->tag) : 0;

    if (!rule || (rule->kind != SITE_SHORT && rule->kind != SITE_OUTERMOST) ||
        rule->call == CALL_NONE)
        return NULL;

    if (is_outer)
        *ARRAY_PUSH(&progress->walked->outer) = location;
    else
        frames_add(&progress->walked->frames, pc, location, method);
    return rule;
}

/* Prefetching: a walk mostly waits for its stack to come from memory. */

/* Inlined, since gcc drops a call of a function that only prefetches. */
static inline __attribute__((always_inline)) void fetch_start(const struct copied_stack *copy)
{
    size_t size = MIN_OF(FIRST_BYTES_FETCHED, copy->memory.bytes.size);

    for (const uint8_t *line = copy->registers.data; size && line < copy->memory.bytes.data + size;
         line += CACHE_LINE_SIZE)
        __builtin_prefetch(line);
}

/* The next copy of the same stack, or an empty one. Its outer frames mostly lie where these do. */
static struct memory_window find_next_copy(const struct copied_stack *copies, size_t count)
{
    const struct memory_window *own = &copies[0].memory;

    for (size_t i = 1; i < MIN_OF(count, FURTHEST_FETCHED); i++) {
        const struct memory_window *other = &copies[i].memory;

        if (copies[i].space == copies[0].space && other->start < own->start + own->bytes.size &&
            own->start < other->start + other->bytes.size)
            return *other;
    }
    return (struct memory_window){0};
}

/* The walk */

/* Past the copy, only a mapped file could have what it needs. */
static void end_outside_copy(struct short_walk *walk, const struct copied_stack *copy,
                             uint64_t address)
{
    walk->has_ended = !space_mapping_at(copy->space, address);
    walk->cut = copied_stack_lack(copy, address);
}

static void take_steps(struct progress *progress, struct short_walk *walk,
                       struct memory_window next_copy)
{
    const struct copied_stack *copy = progress->copy;
    const struct unwind_abi *abi = copy->target.arch->unwind;
    const struct memory_window stack = copy->memory;
    const size_t word_size = walk_register_size(copy->target);
    const uint64_t address_mask = walk_address_mask(copy->target);
    const uint64_t code_mask = walk_code_mask(copy->space, copy->target, stack.start);
    const bool big_endian = copy->target.big_endian;
    const size_t most_whole = copy->is_only_counted ? LEAST_WHOLE_FRAMES : SIZE_MAX;
    struct walk_point at = {1, .sp = stack.start};

    if (!copied_stack_register(copy, REGISTER_PC, &at.pc) || at.pc & ~code_mask ||
        !copied_stack_register(copy, abi->fp, &at.fp))
        return;

    const struct short_rule *rule = add_frame(progress, at.pc, true, false, METHOD_REGISTERS);

    while (rule && rule->kind == SITE_SHORT) {
        uint64_t cfa = ((rule->cfa_is_from_fp ? at.fp : at.sp) + rule->cfa_offset) & address_mask;
        uint64_t pc_slot = cfa + (uint64_t)rule->return_address;
        uint64_t fp_slot = cfa + (uint64_t)rule->fp;
        bool is_first = at.depth == 1;
        uint64_t fp = at.fp;
        uint64_t pc = 0;

        if (!rule->return_address) {
            if (!is_first || !copied_stack_register(copy, abi->link, &pc))
                break;
        } else if (!window_read(stack, pc_slot, word_size, big_endian, &pc)) {
            end_outside_copy(walk, copy, pc_slot);
            break;
        }

        /* See was_popped(). */
        if (rule->fp && !(is_first && fp_slot < stack.start) &&
            !window_read(stack, fp_slot, word_size, big_endian, &fp)) {
            end_outside_copy(walk, copy, fp_slot);
            break;
        }

        /* Only a frame that was interrupted may take no room. */
        if (cfa < at.sp || (cfa == at.sp && !is_first))
            break;
        if (pc_slot - next_copy.start < next_copy.bytes.size)
            __builtin_prefetch(next_copy.bytes.data + (pc_slot - next_copy.start));

        rule = add_frame(progress, pc & code_mask, false, at.depth >= most_whole,
                         (enum frame_method)rule->source);
        if (rule)
            at = (struct walk_point){at.depth + 1, pc, cfa, fp};
    }

    walk->has_ended |= rule && rule->kind == SITE_OUTERMOST;
    walk->last = at;
}

struct short_walk short_walker_walk(struct short_walker *walker, const struct copied_stack *copies,
                                    size_t count, struct walked_frames *walked)
{
    struct progress progress = {walker, copies, walked};
    struct short_walk walk = {{(uint32_t)walked->frames.count},
                              {(uint32_t)walked->outer.count},
                              {(uint32_t)walked->new_sites.count}};

    if (count > 1)
        fetch_start(&copies[1]);
    take_steps(&progress, &walk, find_next_copy(copies, count));

    walk.frames.count = (uint32_t)walked->frames.count - walk.frames.first;
    walk.outer.count = (uint32_t)walked->outer.count - walk.outer.first;
    walk.new_sites.count = (uint32_t)walked->new_sites.count - walk.new_sites.first;
    return walk;
}
