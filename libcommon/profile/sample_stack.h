/* Makes a sample's stack: from the call chain that the kernel recorded, or from its copied stack.
 */
#pragma once

#include "profile/short_walk.h"
#include "profile/tasks.h"

/* A stack in the making. Zero it once: it owns `frames`, and reuses them. */
struct stack_job {
    struct sample sample;
    struct frame_list frames;
    uint64_t cookie; /* of a user part that is yet to come, or 0. Until then the stack is cut. */

    /* Until the job is finished, its space must not change, and its record must be held. */
    struct copied_stack copy;
    bool needs_walk;
    struct sample_frame precise; /* its address is 0 when the stack starts there already */
};

void stack_maker_deinit(struct stack_maker *maker);

/* Given the job's sample and `copy.is_only_counted`, does all but walk a copied stack. */
void stack_begin(struct stack_maker *maker, struct task_process *process,
                 const struct perf_sample *fields, struct stack_job *job);

/* Takes in the short walk of its copy, and walks the rest. The sample may borrow from `walked`. */
void stack_finish_walk(struct stack_maker *maker, struct stack_job *job,
                       const struct short_walk *walk, struct walked_frames *walked);

/* Makes the sample borrow nothing from a walk. Call it before stack_finish(). */
void stack_job_copy_outer(struct stack_job *job);

/* Does whatever is left. The sample then has its frames, until the job is next begun. */
void stack_finish(struct stack_maker *maker, struct stack_job *job);

/* Makes the job's sample a copy of this one, with a deferred call chain as its user part. */
void stack_add_deferred(struct stack_maker *maker, struct task_process *process, struct span chain,
                        const struct sample *sample, struct stack_job *job);
