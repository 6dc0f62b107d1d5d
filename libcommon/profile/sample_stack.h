/* Makes a sample's stack: from the call chain that the kernel recorded, or from its copied stack.
 */
#pragma once

#include "profile/kernel_code.h"
#include "profile/perf_fields.h"
#include "profile/sample.h"
#include "profile/tasks.h"
#include "profile/user_code.h"

/* Set the first three, which are borrowed, and zero the rest. */
struct stack_maker {
    const struct perf_header *header;
    struct kernel_code *kernel;
    struct user_code user; /* its targets are filled in at the first sample */

    struct site_cache *sites;
    struct {
        struct sample_frame *items;
        size_t count, capacity;
    } frames;
};

void stack_maker_deinit(struct stack_maker *maker);

/*
 * Fills in the sample's frames, which last until the next call, and its end. Returns the cookie of
 * a user part that is yet to come, or 0. Until then the stack is cut.
 */
uint64_t stack_make(struct stack_maker *maker, struct task_process *process,
                    const struct perf_sample *fields, struct sample *sample);

/* Puts a deferred call chain in place of the sample's user part. */
void stack_add_deferred(struct stack_maker *maker, struct task_process *process, struct span chain,
                        struct sample *sample);
