/* Walking the copy of a stack that perf record --call-graph dwarf puts in each sample. */
#include "profile/sample_stack.h"

#define LINES_FETCHED_FIRST 8
#define LINES_FETCHED_A_STEP 2

/* precise_address.c looks at so many. */
#define LEAST_WHOLE_FRAMES 2

struct new_site {
    struct site site;
    const struct mapping *mapping;
    size_t frame;
};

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

static void note_new_site(struct stack_job *job, const struct walk *walk)
{
    struct site *site = walk->site;
    const struct mapping *mapping =
        space_mapping_at(job->start.space, lookup_byte(site->address, !site->rule.is_exact));

    if (site->module && !known_sites_update(walk->start.cache->argument, mapping, site))
        *ARRAY_PUSH(&job->new_sites) =
            (struct new_site){*site, mapping, job->frames.count + job->outer.count};
}

/* A walk with the registers that it borrows. */
struct sample_walk {
    struct walk walk;
    struct registers registers;
};

static struct walk *start_walk(struct sample_walk *both, const struct stack_job *job,
                               struct site_cache *cache, bool is_short_only)
{
    struct walk_start start = job->start;

    both->registers.known = 0;
    registers_read_masked(&both->registers, start.target.arch->unwind->perf_registers,
                          cursor_over(job->registers.words, start.target.big_endian),
                          job->registers.mask);

    start.cache = cache;
    start.registers = &both->registers;
    start.is_short_only = is_short_only;
    walk_init(&both->walk, &start);
    return &both->walk;
}

/* A walk mostly waits for its stack to come from memory, so each step fetches some of the next. */
static inline __attribute__((always_inline)) void fetch_some(struct span *next, size_t lines)
{
    for (; lines && next->size > CACHE_LINE_SIZE; lines--) {
        __builtin_prefetch(next->data);
        *next = span_from(*next, CACHE_LINE_SIZE);
    }
}

static void add_frames(struct stack_job *job, struct walk *walk, struct span next)
{
    size_t most_whole =
        job->is_only_counted && walk->start.is_short_only ? LEAST_WHOLE_FRAMES : SIZE_MAX;

    fetch_some(&next, LINES_FETCHED_FIRST);
    while (walk_next(walk)) {
        fetch_some(&next, LINES_FETCHED_A_STEP);
        if (!walk->site->tag)
            note_new_site(job, walk);
        if (walk->has_gap)
            job->sample.gap = FAULT_UNPROVEN_CALLER;

        if (job->frames.count >= most_whole)
            *ARRAY_PUSH(&job->outer) = site_location(walk->site);
        else
            *ARRAY_PUSH(&job->frames) =
                (struct sample_frame){walk->site->address, site_location(walk->site),
                                      (uint8_t)walk->method, walk->has_gap};
    }

    sample_set_cut(&job->sample, fault_of(walk));
    job->needs_walk = false;
}

/* A site that needs more passes for one that is no code, so the walk ends there. */
static void fill_if_quick(void *known, struct site *site, struct space *space,
                          const struct frame_target *target, bool is_exact)
{
    const struct mapping *mapping = space_mapping_at(space, lookup_byte(site->address, !is_exact));

    if (!known_sites_fill(known, mapping, site, target, is_exact))
        *site = (struct site){site->address, .rule = {.kind = SITE_NOT_CODE, .is_exact = is_exact}};
}

struct site_cache *stack_cache_for_thread(const struct stack_maker *maker)
{
    struct site_cache *cache = must_calloc(1, sizeof *cache);

    cache->fill = fill_if_quick;
    cache->argument = (void *)&maker->user.known;
    return cache;
}

static void undo_walk(struct stack_job *job)
{
    job->frames.count = job->kernel_frames;
    job->outer.count = job->new_sites.count = 0;
    job->needs_walk = true;
}

void stack_try_walk(struct site_cache *cache, struct stack_job *job, struct span next)
{
    struct sample_walk both;
    struct walk *walk = start_walk(&both, job, cache, true);

    add_frames(job, walk, next);

    /* Past the copy, only a mapped file could have what it needs. */
    if (walk->end != WALK_COMPLETE &&
        (walk->end != WALK_NO_MEMORY || space_mapping_at(job->start.space, walk->end_address)))
        undo_walk(job);
}

/* Where calls use a link register, only its symbol shows that a thread has no frames yet. */
static bool may_be_newborn(struct stack_maker *maker, const struct stack_job *job)
{
    struct sample_walk both;

    return job->start.target.arch->unwind->link != NO_REGISTER &&
           walk_next(start_walk(&both, job, maker->user.sites, false)) &&
           both.walk.current.rule.kind != SITE_SHORT;
}

void stack_finish_walk(struct stack_maker *maker, struct stack_job *job, struct span next)
{
    struct sample_walk both;

    if (!job->needs_walk && may_be_newborn(maker, job))
        undo_walk(job);

    for (size_t i = 0; i < job->new_sites.count; i++) {
        struct new_site *new = &job->new_sites.items[i];
        uint32_t *location = new->frame < job->frames.count
                                 ? &job->frames.items[new->frame].location
                                 : &job->outer.items[new->frame - job->frames.count];

        *location = user_code_learn(&maker->user, job->start.space, new->mapping, &new->site);
    }

    if (job->needs_walk)
        add_frames(job, start_walk(&both, job, maker->user.sites, false), next);
}
