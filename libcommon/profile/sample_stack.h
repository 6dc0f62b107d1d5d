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
    bool has_copy, needs_walk;
    size_t kernel_frames;
    struct sample_frame precise; /* its address is 0 when the stack starts there already */
    struct registers registers;

    /* The frames that another thread could not give a location. */
    struct {
        struct new_site *items;
        size_t count, capacity;
    } new_sites;
};

void stack_job_deinit(struct stack_job *job);

void stack_maker_deinit(struct stack_maker *maker);

/* Given the job's sample, does all but walk a copied stack. */
void stack_begin(struct stack_maker *maker, struct task_process *process,
                 const struct perf_sample *fields, struct stack_job *job);

/* For another thread's walks. The caller frees it. */
struct site_cache *stack_cache_for_thread(const struct stack_maker *maker);

/* For any thread. It gives up where it would have to open a file. `next` is fetched meanwhile. */
void stack_try_walk(struct site_cache *cache, struct stack_job *job, struct span next);

/* For stack_finish(): walks the copy, or takes in what another thread found. */
void stack_finish_walk(struct stack_maker *maker, struct stack_job *job, struct span next);

/* Does whatever is left. The sample then has its frames, until the job is next begun. */
void stack_finish(struct stack_maker *maker, struct stack_job *job, struct span next);

/* Makes the job's sample a copy of this one, with a deferred call chain as its user part. */
void stack_add_deferred(struct stack_maker *maker, struct task_process *process, struct span chain,
                        const struct sample *sample, struct stack_job *job);
