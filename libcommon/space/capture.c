#include "space/capture.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "space/state.h"
#include "space/system_call.h"

/* A thread that has run for this long is past any fork that it was in, and counts as busy. */
#define LONGEST_FORK_NS 5000000
#define LONGEST_WAIT_FOR_PARENTS 0.1
#define POLL_US 100

/* The count comes first: if it is the same later, the thread has not run since it was looked at. */
static void leave_asleep(struct capture *capture, struct tracee *tracee)
{
    struct thread *thread = &tracee->thread;

    tracee->switches = live_count_switches(capture->space->live, thread->id);
    live_read_sleep(capture->space->live, capture->space->program, thread);
    thread->was_left_asleep = thread->call.is_known;
    capture->has_sleepers |= thread->was_left_asleep;
}

static void look_at(struct capture *capture, struct tracee *tracee)
{
    const struct space *space = capture->space;
    struct thread *thread = &tracee->thread;

    live_read_sleep(space->live, space->program, thread);

    /* In state T, SIGSTOP has already interrupted the call, so our stop costs nothing. */
    if (thread->call.is_known && thread->state != 'T' &&
        !call_survives_stop(space->live, space->program, &thread->call,
                            capture->request.keeps_registers))
        leave_asleep(capture, tracee);
    else
        thread->was_left_asleep = false;
}

static bool is_still_asleep(const struct capture *capture, const struct tracee *tracee)
{
    struct thread now = tracee->thread;

    live_read_sleep(capture->space->live, capture->space->program, &now);
    return now.call.is_known &&
           now.registers.values[REGISTER_PC] == tracee->thread.registers.values[REGISTER_PC] &&
           live_count_switches(capture->space->live, now.id) == tracee->switches;
}

void capture_add_new_threads(struct capture *capture)
{
    const struct live_process *live = capture->space->live;
    struct live_threads ids = live_list_threads(live);

    for (size_t i = 0; i < ids.count; i++) {
        uint32_t id = ids.items[i];
        bool is_wanted = stop_request_wants(capture->request, id);

        capture->omits_threads |= !is_wanted;
        if (!is_wanted || number_map_get(&capture->seen, id))
            continue;
        number_map_put(&capture->seen, id, true);

        struct tracee *tracee = tracer_add(&capture->tracer, id);

        live_read_name_and_state(live, &tracee->thread);
        tracee->thread_block = live_thread_block(id);
        look_at(capture, tracee);

        if (ids.count > 1 && !capture->starts_children)
            capture->starts_children =
                live_count_children(live, id) > 0 ||
                (capture->tracer.count == 1 && live_has_reaped_children(live));
    }

    free(ids.items);
}

void capture_look_again_at_wakers(struct capture *capture, bool may_leave_asleep)
{
    for (size_t i = 0; capture->has_sleepers && i < capture->tracer.count; i++) {
        struct tracee *tracee = &capture->tracer.items[i];

        if (!tracee->thread.was_left_asleep || is_still_asleep(capture, tracee))
            continue;

        tracee->thread.was_left_asleep = tracee->is_copied = false;
        if (may_leave_asleep && live_thread_state(capture->space->live, tracee->thread.id) == 'S')
            leave_asleep(capture, tracee);
    }
}

void capture_look_again(struct capture *capture)
{
    for (size_t i = 0; i < capture->tracer.count; i++) {
        struct tracee *tracee = &capture->tracer.items[i];

        if (!tracee->is_copied && !tracee->thread.was_left_asleep)
            look_at(capture, tracee);
    }
}

/*
 * Parents. An ignored SIGCHLD is not dropped while the parent thread is stopped by ptrace: it wakes
 * a sleeper, whose call fails. So a thread should stop only while it has no child that can end. A
 * parent is left asleep if it can be. One that stays busy is the last to stop and the first to go
 * on, so that only a sleeper can take the signal, and have its call mended.
 */

static bool has_run_for_long(const struct capture *capture, struct tracee *tracee)
{
    uint64_t time_ns = live_run_time_ns(capture->space->live, tracee->thread.id);

    if (!tracee->first_run_time_ns)
        tracee->first_run_time_ns = time_ns;
    return time_ns > tracee->first_run_time_ns + LONGEST_FORK_NS;
}

static bool waits_for_child(const struct system_call *call)
{
    return call->is_known && (call->number == SYS_wait4 || call->number == SYS_waitid);
}

/* An attached thread's new children start out stopped, unless the fork began before the attach. */
static bool is_ready_to_copy(struct capture *capture, struct tracee *tracee)
{
    const struct live_process *live = capture->space->live;

    if (tracee->is_ready || tracee->is_copied)
        return true;

    bool is_attached = tracee->state != TRACEE_FREE;
    char state = live_thread_state(live, tracee->thread.id);

    if (state == 'R' || state == 'S' || state == 'D')
        tracee->thread.state = state;
    if (!tracee->thread.was_left_asleep || tracee->is_parent)
        look_at(capture, tracee);

    size_t children = capture->starts_children ? live_count_children(live, tracee->thread.id) : 0;

    /* One that waits for its only child will stop by itself when that ends, and not fork again. */
    tracee->is_parent = children > 0;
    if (!is_attached &&
        (children == 0 || (children == 1 && waits_for_child(&tracee->thread.call)))) {
        tracee->hold = HOLD_ATTACH;
        return false;
    }

    bool may_be_in_fork = capture->starts_children && (state == 'R' || state == 'D');
    bool has_stopped = is_attached && state == 't';

    tracee->is_ready = has_stopped || !(tracee->is_parent || may_be_in_fork);
    if (tracee->is_ready || !(capture->has_sleepers || capture->omits_threads))
        return true;

    if (tracee->is_parent && tracee->thread.call.is_known)
        leave_asleep(capture, tracee);
    return (tracee->is_parent && tracee->thread.was_left_asleep) ||
           has_run_for_long(capture, tracee);
}

bool capture_wait_until_ready(struct capture *capture)
{
    struct tracer *tracer = &capture->tracer;

    for (size_t round = 0; capture->has_sleepers || capture->starts_children; round++) {
        double started = clock_seconds();
        size_t count = tracer->count;
        bool will_stop = false;
        bool is_ready = true;

        if (round > 1)
            usleep(POLL_US);

        for (size_t i = 0; i < count; i++) {
            is_ready &= is_ready_to_copy(capture, &tracer->items[i]);
            will_stop |= !tracer->items[i].thread.was_left_asleep;
        }

        if (will_stop && !is_ready && !tracer_apply(tracer))
            return false;
        capture_add_new_threads(capture);

        capture->seconds_waited += clock_seconds() - started;
        if (((is_ready || !will_stop) && count == tracer->count) ||
            capture->seconds_waited > LONGEST_WAIT_FOR_PARENTS)
            break;
    }
    return true;
}
