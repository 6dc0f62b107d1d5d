/*
 * One attempt at a snapshot of a running process. This chooses how and when each thread is held, so
 * that none of the process's system calls fails. space/stop owns the capture, and does the copying.
 */
#pragma once

#include "base/map.h"
#include "space/stop.h"
#include "space/tracer.h"

struct capture {
    struct space *space;
    struct stop_request request;
    struct tracer tracer;
    struct number_map seen;
    struct buffer maps_text, auxiliary_vector;
    bool has_sleepers;     /* some thread is in a system call that a stop would disturb */
    bool omits_threads;    /* some threads were not asked for, and may be in such a call */
    bool starts_children;  /* the process has several threads, and has had a child process */
    double seconds_waited; /* in capture_wait_until_ready(), over all its calls */
};

/* Adds the wanted threads that it does not have yet, and sees which must be left asleep. */
void capture_add_new_threads(struct capture *capture);

/* A thread that was busy may have begun a wait by now. */
void capture_look_again(struct capture *capture);

/*
 * A sleeper that has woken since it was copied must be copied again. One that keeps waking may be
 * stopped: it began its wait just now, so a restart barely moves its deadline.
 */
void capture_look_again_at_wakers(struct capture *capture, bool may_leave_asleep);

/*
 * Call this before threads are stopped. It attaches each thread that is safe to attach. Then it
 * waits briefly until no thread that will stop has a child process that can exit meanwhile.
 * False when ptrace is refused, or the tracer gives up.
 */
bool capture_wait_until_ready(struct capture *capture);
