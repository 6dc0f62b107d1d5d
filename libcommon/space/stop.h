/*
 * Takes a snapshot of a live process: its threads' registers and stacks, and its mappings, all of
 * one moment. The process is stopped for just that long, and comes to no harm. No signal is lost,
 * no system call fails, a process that was stopped stays stopped, and any other runs on.
 *
 * A thread that sleeps in a call which a stop would disturb is not stopped. Its stack is copied as
 * it sleeps, and it is checked not to have run meanwhile. Only its sp and pc are then known.
 */
#pragma once

#include "space/space.h"

struct stop_request {
    const uint32_t *threads; /* borrowed; with none, it is all of them */
    size_t thread_count;

    /* Spare no effort for the registers. stacks_read() then keeps them, for every frame. */
    bool keeps_registers;

    /* Optional. It is called in each stop, once the space has the snapshot. It must be quick. */
    void (*while_stopped)(struct space *space, void *argument);
    void *argument;

    /* Optional. Unless it is true of some thread, the process is let go before that call. */
    bool (*needs_stop)(struct space *space, const struct thread *thread);
};

bool stop_request_wants(struct stop_request request, uint32_t thread);

/*
 * Replaces the space's threads, mappings and copies of memory. Any writable memory that was read
 * since the last call and was not in a copy is copied too. The space then follows its process no
 * more, until its context is refreshed.
 */
bool space_stop_and_copy(struct space *space, struct stop_request request, struct error *error);

/* Learns a live process's class and machine, which a stop does too. */
bool space_open_program(struct space *space, struct error *error);

/* True when there was such memory: a signal handler's or a goroutine's other stack, say. */
bool space_read_beyond_copies(const struct space *space);
