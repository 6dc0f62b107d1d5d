/* The threads of a running process, as /proc shows them. Any of them may end at any moment. */
#pragma once

#include "arch/registers.h"
#include "elf/elf_file.h"
#include "space/live.h"

/* The caller frees `items`. */
struct live_threads {
    uint32_t *items;
    size_t count, capacity;
};

struct live_threads live_list_threads(const struct live_process *process);

/* The letter that ps shows, or 0 when it is gone. */
char live_thread_state(const struct live_process *process, uint32_t id);

/* Leaves it as it is when the thread is gone. */
void live_read_thread_name(const struct live_process *process, uint32_t id, char *name,
                           size_t size);

/* For a thread that sleeps in the kernel: its sp and pc, which the kernel tells without a stop. */
void live_read_blocked_registers(const struct live_process *process, uint32_t id, unsigned sp,
                                 struct registers *registers);

/* For its class and its machine. */
struct elf_file *live_open_program(const struct live_process *process, struct error *error);

/* Words why ptrace failed with `cause`, and returns false. */
bool live_explain_refusal(const struct live_process *process, uint32_t id, int cause,
                          struct error *error);
