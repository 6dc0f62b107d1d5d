/* Makes a sample's stack: from the call chain that the kernel recorded, or from its copied stack.
 */
#pragma once

#include "profile/stack_maker.h"
#include "profile/tasks.h"

/* A word for each bit of the mask. */
struct masked_registers {
    struct span words;
    uint64_t mask;
};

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
    struct masked_registers registers;

    /* What another thread hands back passes between processors' caches, so it is kept small. */
    bool is_only_counted;
    struct {
        uint32_t *items;
        size_t count, capacity;
    } outer;

    /* The frames that another thread could not give a location. */
    struct {
        struct new_site *items;
        size_t count, capacity;
    } new_sites;
};

void stack_job_deinit(struct stack_job *job);

void stack_maker_deinit(struct stack_maker *maker);

/* Given the job's sample and `is_only_counted`, does all but walk a copied stack. */
void stack_begin(struct stack_maker *maker, struct task_process *process,
                 const struct perf_sample *fields, struct stack_job *job);

/* For another thread's walks. The caller frees it. */
struct site_cache *stack_cache_for_thread(const struct stack_maker *maker);

/* From its registers to the end of its stack: what to fetch ahead of a job's walk. */
static inline struct span stack_job_input(const struct stack_job *job)
{
    const uint8_t *start = job->registers.words.data;
    struct span stack = job->start.stack.bytes;

    return job->needs_walk && stack.size
               ? (struct span){start, (size_t)(stack.data - start) + stack.size}
               : (struct span){0};
}

/* For any thread. It gives up where it would have to open a file. `next` is fetched meanwhile. */
void stack_try_walk(struct site_cache *cache, struct stack_job *job, struct span next);

/* For stack_finish(): walks the copy, or takes in what another thread found. */
void stack_finish_walk(struct stack_maker *maker, struct stack_job *job, struct span next);

/* Does whatever is left. The sample then has its frames, until the job is next begun. */
void stack_finish(struct stack_maker *maker, struct stack_job *job, struct span next);

/* Makes the job's sample a copy of this one, with a deferred call chain as its user part. */
void stack_add_deferred(struct stack_maker *maker, struct task_process *process, struct span chain,
                        const struct sample *sample, struct stack_job *job);
