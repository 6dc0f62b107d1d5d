/* Copying a live process's stacks during a stop. For the files of this folder alone. */
#pragma once

#include "space/space.h"

/*
 * From the thread's sp up. `thread_block` is an address in its thread control block, or 0. Stacks
 * whose ends are not known share a budget among `thread_count` threads.
 */
void copy_stack(struct space *space, const struct thread *thread, uint64_t thread_block,
                size_t thread_count);

/* The pages that were read after the last stop, since no copy had them. */
void copy_uncopied_pages(struct space *space);
