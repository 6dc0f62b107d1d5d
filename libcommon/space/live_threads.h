/* The threads of a running process, as /proc shows them. Any of them may end at any moment. */
#pragma once

#include "space/live.h"
#include "space/thread.h"

/* The caller frees `items`. */
struct live_threads {
    uint32_t *items;
    size_t count, capacity;
};

struct live_threads live_list_threads(const struct live_process *process);

/* The letter that ps shows, or 0 when it is gone. */
char live_thread_state(const struct live_process *process, uint32_t id);

/* These take a thread that has its ID, and leave it as it is when it is gone. */
void live_read_name_and_state(const struct live_process *process, struct thread *thread);

/* What the kernel tells of a thread that sleeps, without a stop: its call, its sp and its pc. */
void live_read_sleep(const struct live_process *process, const struct elf_file *program,
                     struct thread *thread);

/* How often it has left a processor. */
uint64_t live_count_switches(const struct live_process *process, uint32_t id);

/* True when the thread has a handler for `signal`, which may be 0, or for one that is pending. */
bool live_handler_is_due(const struct live_process *process, uint32_t id, int signal);

/* True when the thread blocks the signal, and is in state R or D. */
bool live_runs_with_signal_blocked(const struct live_process *process, uint32_t id, int signal);

/* The ID that the thread knows itself by, which differs in a PID namespace. */
uint32_t live_thread_own_id(const struct live_process *process, uint32_t id);

/* What a descriptor is open on, such as a path or "pipe:[7]". The caller frees it; or NULL. */
char *live_descriptor_target(const struct live_process *process, uint32_t id, int descriptor);

/* How long it has run on a processor. This lags by up to one clock tick. */
uint64_t live_run_time_ns(const struct live_process *process, uint32_t id);

size_t live_count_children(const struct live_process *process, uint32_t id);

/* An address in the C library's control block for the thread, or 0. */
uint64_t live_thread_block(uint32_t id);

/* A descriptor of the process's memory as it is now, which does not follow an exec; or -1. */
int live_open_memory(const struct live_process *process, uint32_t id);

/* For its class and its machine. */
struct elf_file *live_open_program(const struct live_process *process, struct error *error);

/* Words why ptrace failed with `cause`, and returns false. */
bool live_explain_refusal(const struct live_process *process, uint32_t id, int cause,
                          struct error *error);
