/*
 * Has the crew walk copied stacks, while this thread reads on.
 *
 * The helpers take only short walks. This thread finishes each stack, and numbers its new
 * locations, in the order of the samples. So the result is the same, however many threads there
 * are.
 */
#pragma once

#include "profile/crew.h"
#include "profile/sample_stack.h"

struct walk_pool;

/* `receive` gets each finished job, in order. The maker and the crew are borrowed. */
struct walk_pool *walk_pool_create(struct stack_maker *maker, struct crew *crew,
                                   void (*receive)(void *argument, struct stack_job *job),
                                   void *argument);

/* Drain it, and end the crew, first. NULL is allowed. */
void walk_pool_close(struct walk_pool *pool);

/* For a member of the crew: walks some stacks. False when none is waiting. */
bool walk_pool_help(struct walk_pool *pool, unsigned member);

/* The job to begin next. An older one may be received first, to make room. */
struct stack_job *walk_pool_next(struct walk_pool *pool);

/* Takes that job, once it is begun. `last_job` is its process's, and is 0 at first. */
void walk_pool_add(struct walk_pool *pool, const struct perf_record *record, uint64_t *last_job);

/* Finishes the jobs of a process, whose spaces may then change. They are still received in order.
 */
void walk_pool_settle(struct walk_pool *pool, uint64_t last_job);

/* Has all the jobs received. */
void walk_pool_drain(struct walk_pool *pool);
