/* Makes a sample's stack: from the call chain that the kernel recorded, or from its copied stack.
 */
#pragma once

#include "profile/stack_maker.h"
#include "profile/tasks.h"

/* A stack in the making. Zero it once: it owns `frames`, and reuses them. */
struct stack_job {
    struct sample sample;
    struct frame_list frames;
    uint64_t cookie; /* of a user part that is yet to come, or 0. Until then the stack is cut. */

    /* Until the job is finished, its space must not change, and its record must be held. */
    struct walk_start start;
    bool needs_walk, may_be_walked_elsewhere;
    struct sample_frame precise; /* its address is 0 when the stack starts there already */
    struct registers registers;
};

void stack_maker_deinit(struct stack_maker *maker);

/* Given the job's sample, does all but walk a copied stack. */
void stack_begin(struct stack_maker *maker, struct task_process *process,
                 const struct perf_sample *fields, struct stack_job *job);

/* Any thread may walk with sites that are known already. The caller frees what the first gives. */
struct site_cache *stack_cache_for_thread(const struct stack_maker *maker);
void stack_try_walk(struct site_cache *cache, struct stack_job *job);

/* Does whatever is left. The sample then has its frames, until the job is next begun. */
void stack_finish(struct stack_maker *maker, struct stack_job *job);

/* Makes the job's sample a copy of this one, with a deferred call chain as its user part. */
void stack_add_deferred(struct stack_maker *maker, struct task_process *process, struct span chain,
                        const struct sample *sample, struct stack_job *job);
