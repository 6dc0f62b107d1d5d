/* How much of a live process's memory is copied during a stop. For the files of this folder alone.
 */
#pragma once

#include "space/space.h"

struct stack_copier {
    struct space *space;
    int memory; /* /proc/PID/mem: unlike process_vm_readv, it does not wait for a userfaultfd */
    size_t thread_count;
};

/* From the thread's sp up. `thread_block` is an address in its thread control block, or 0. */
void copy_stack(const struct stack_copier *copier, const struct thread *thread,
                uint64_t thread_block);

/* The pages that were read after the last stop, since no copy had them. */
void copy_uncopied_pages(const struct stack_copier *copier);
