/* Runs a loop on several threads, none of which outlives the call. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* The demangler recurses on the stack, and some C libraries give a thread very little. */
#define PARALLEL_STACK_SIZE ((size_t)8 << 20)

/* Threads that write to one such line slow each other. */
#define CACHE_LINE_SIZE 64

/* Zeroed memory that starts on a cache line, and shares none. The caller frees it. */
void *must_calloc_lines(size_t size);

/* How many workers a loop started by this thread may use: 1 from inside another loop. */
unsigned parallel_jobs(void);

/* `worker` is below parallel_jobs(), and no two running tasks share one: it picks scratch space. */
typedef void parallel_task(void *context, size_t item, unsigned worker);

/* Calls `task` once for each item below `count`. Items are started in order. */
void parallel_for(size_t count, parallel_task *task, void *context);

/* The same, but on this thread alone when the work is too little to be worth starting others. */
void parallel_for_if(bool worth_threads, size_t count, parallel_task *task, void *context);

/* True in a task that other threads may be running beside. */
bool parallel_is_inside_loop(void);

/* One stage of a pipeline, on a thread that its starter must join. NULL when none can be had. */
struct helper *helper_start(void (*task)(void *context), void *context);

/* Waits for its task to return, and frees it. NULL is allowed. */
void helper_join(struct helper *helper);

/* pthread_create(), for a thread that leaves the process's signals to the others. */
bool thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                  void *argument);
