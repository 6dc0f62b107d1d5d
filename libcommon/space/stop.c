#include "space/stop.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/report.h"
#include "space/capture.h"
#include "space/stack_copy.h"
#include "space/state.h"

/* A thread that has yet to stop may start another, and one that was left asleep may wake. */
#define MOST_ROUNDS 64
#define MOST_ROUNDS_ASLEEP 4

/* An exec ends every thread, and the snapshot is taken again. */
#define MOST_ATTEMPTS 32

bool stop_request_wants(struct stop_request request, uint32_t thread)
{
    for (size_t i = 0; i < request.thread_count; i++) {
        if (request.threads[i] == thread)
            return true;
    }
    return request.thread_count == 0;
}

/* Idle threads come first, since they do not feel the stop. The busy ones then feel less of it. */
enum turn { TURN_IDLE, TURN_BUSY, TURN_PARENTS };

static enum turn turn_of(const struct capture *capture, const struct tracee *tracee)
{
    if (tracee->is_parent)
        return TURN_PARENTS;
    return tracee->thread.call.is_known && tracee->thread.id != capture->space->pid &&
                   !capture->has_sleepers
               ? TURN_IDLE
               : TURN_BUSY;
}

/* Stops and copies the threads up to this turn that have not been copied yet. */
static bool copy_threads(struct capture *capture, enum turn turn)
{
    struct tracer *tracer = &capture->tracer;
    struct space *space = capture->space;
    bool needs_tracer = false;

    if (!capture_wait_until_ready(capture))
        return false;

    for (size_t i = 0; i < tracer->count; i++) {
        struct tracee *tracee = &tracer->items[i];

        if (tracee->is_copied || turn_of(capture, tracee) > turn)
            continue;

        if (!tracee->thread.was_left_asleep)
            tracee->hold = HOLD_STOP;
        else if (!tracee->is_parent)
            tracee->hold = HOLD_ATTACH;
        needs_tracer |= tracee->hold == HOLD_STOP;
    }

    tracer->reads_all_registers = capture->request.keeps_registers;
    if (needs_tracer && !tracer_apply(tracer))
        return false;

    for (size_t i = 0; i < tracer->count; i++) {
        struct tracee *tracee = &tracer->items[i];

        if (tracee->is_copied || turn_of(capture, tracee) > turn)
            continue;

        if (space->snapshot_memory < 0 && tracee->state != TRACEE_GONE)
            space->snapshot_memory = live_open_memory(space->live, tracee->thread.id);

        tracee->thread.is_stuck = tracee->state == TRACEE_STUCK;
        if (tracee->thread.is_stuck)
            live_read_sleep(space->live, space->program, &tracee->thread);
        if (tracee->state != TRACEE_GONE)
            copy_stack(space, &tracee->thread, tracee->thread_block, tracer->count);

        tracee->is_copied = true;
    }
    return true;
}

static bool has_uncopied_thread(const struct capture *capture)
{
    for (size_t i = 0; i < capture->tracer.count; i++) {
        if (!capture->tracer.items[i].is_copied)
            return true;
    }
    return false;
}

static bool hold_and_copy(struct capture *capture)
{
    struct space *space = capture->space;
    struct error ignored; /* the next attempt meets it again */

    proc_read(space->live->directory, "auxv", &capture->auxiliary_vector);
    capture_add_new_threads(capture);

    for (enum turn turn = TURN_IDLE; turn < TURN_PARENTS; turn++) {
        if (!copy_threads(capture, turn))
            return false;
        capture_look_again(capture);
    }

    for (unsigned round = 0;
         round == 0 || (round < 2 * MOST_ROUNDS && has_uncopied_thread(capture)); round++) {
        if (!copy_threads(capture, TURN_PARENTS))
            return false;

        copy_uncopied_pages(space);
        if (!live_read_maps_text(space->live, &capture->maps_text, &ignored))
            capture->maps_text.size = 0;

        if (round < MOST_ROUNDS) {
            capture_look_again(capture);
            capture_look_again_at_wakers(capture, round < MOST_ROUNDS_ASLEEP);
            capture_add_new_threads(capture);
        }
    }
    return true;
}

/* An exec replaces the auxiliary vector. Soon after, the old memory's descriptor reads nothing. */
static bool has_same_memory(const struct capture *capture)
{
    CLEANUP(buffer_deinit) struct buffer vector = {0};
    int memory = capture->space->snapshot_memory;
    char byte;

    return text_equal(proc_read(capture->space->live->directory, "auxv", &vector),
                      buffer_text(&capture->auxiliary_vector)) &&
           memory >= 0 && pread(memory, &byte, 1, 0) != 0;
}

static bool keep_snapshot(struct capture *capture)
{
    struct space *space = capture->space;
    struct mapping_table mappings = {0};
    struct error ignored;

    if (!capture->maps_text.size ||
        !live_parse_mappings(space->live, &capture->maps_text, &mappings, &ignored))
        return false;
    if (mappings.count)
        space_replace_mappings(space, mappings);

    for (size_t i = 0; i < capture->tracer.count; i++) {
        if (capture->tracer.items[i].state != TRACEE_GONE)
            *ARRAY_PUSH(&space->threads) = capture->tracer.items[i].thread;
    }

    space->reading++;
    space->epoch = space->context->epoch;
    space->is_snapshot = true;
    space->uncopied.copied = space->uncopied.count;

    if (capture->request.while_stopped)
        capture->request.while_stopped(space, capture->request.argument);
    space->uncopied.count = space->uncopied.copied;
    return true;
}

static bool caller_needs_stop(const struct capture *capture)
{
    const struct stop_request *request = &capture->request;

    for (size_t i = 0; request->needs_stop && i < capture->tracer.count; i++) {
        if (request->needs_stop(capture->space, &capture->tracer.items[i].thread))
            return true;
    }
    return request->while_stopped && !request->needs_stop;
}

/* Ctrl-Z must not suspend us while we hold the process. If we are killed, the kernel lets go. */
static bool take_snapshot(struct capture *capture)
{
    sigset_t suspending;
    sigset_t before;

    sigemptyset(&suspending);
    sigaddset(&suspending, SIGTSTP);
    sigaddset(&suspending, SIGTTIN);
    sigaddset(&suspending, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &suspending, &before);

    bool is_whole = hold_and_copy(capture) && has_same_memory(capture);

    /* Unless the caller needs them during the stop, the mappings are parsed after it. */
    if (!is_whole || !caller_needs_stop(capture))
        tracer_end(&capture->tracer);
    is_whole = is_whole && keep_snapshot(capture);
    tracer_end(&capture->tracer);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (is_whole)
        report_note("%s: stopped for %.3f ms", capture->space->name,
                    capture->tracer.seconds_stopped * 1000);
    return is_whole;
}

static void capture_deinit(struct capture *capture)
{
    free(capture->tracer.items);
    number_map_deinit(&capture->seen);
    buffer_deinit(&capture->maps_text);
    buffer_deinit(&capture->auxiliary_vector);
}

bool space_open_program(struct space *space, struct error *error)
{
    elf_file_close(space->program);
    space->program = live_open_program(space->live, error);

    return space->program &&
           (space->program->arch->unwind ||
            FAIL_UNSUPPORTED(error, "%s: the stacks of its machine cannot be walked", space->name));
}

bool space_stop_and_copy(struct space *space, struct stop_request request, struct error *error)
{
    if (!space->live)
        return FAIL(error, "%s: is a copy of a process's files, which has no threads to stop",
                    space->name);

    for (unsigned attempt = 0, blocks = 0, refusals = 0; attempt < MOST_ATTEMPTS; attempt++) {
        space_forget_copies(space);
        space->threads.count = 0;
        if (!space_open_program(space, error))
            return false;

        CLEANUP(capture_deinit)
        struct capture capture = {space, request, {space->live, space->program}};
        bool is_whole = take_snapshot(&capture);

        if (capture.tracer.has_given_up && blocks++ > 0)
            return FAIL(error, "%s: reading it blocked, so it was let go; try again", space->name);

        /* A process refuses us for a moment as it calls exec. */
        if (capture.tracer.refusal && refusals++ > 0)
            return live_explain_refusal(space->live, capture.tracer.refused_thread,
                                        capture.tracer.refusal, error);
        if (is_whole ||
            (request.thread_count && space->snapshot_memory < 0 && !capture.tracer.refusal))
            return true;
        if (!live_read_maps_text(space->live, &capture.maps_text, error))
            return false;

        space->uncopied.count = 0;
    }
    return FAIL(error, "%s: called exec each time that it was stopped", space->name);
}

bool space_read_beyond_copies(const struct space *space)
{
    return space->uncopied.count > space->uncopied.copied;
}
