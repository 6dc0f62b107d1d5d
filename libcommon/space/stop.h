/*
 * Stops a live process for just long enough to copy its threads' registers and stacks. No signal is
 * lost, a process that was stopped stays stopped, and any other runs on, however we end.
 */
#pragma once

#include "space/space.h"

/* The threads to stop, which are borrowed. With none, it is all of them. */
struct stop_request {
    const uint32_t *threads;
    size_t thread_count;
};

bool stop_request_wants(struct stop_request request, uint32_t thread);

/*
 * Replaces the space's threads and its copies of memory. Any writable memory that was read since
 * the last call and was not in a copy is copied too.
 */
bool space_stop_and_copy(struct space *space, struct stop_request request, struct error *error);

/* True when there was such memory: a signal handler's or a goroutine's other stack, say. */
bool space_read_beyond_copies(const struct space *space);
