#include "space/stop.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/report.h"
#include "base/sort.h"
#include "space/state.h"

/* A thread in an uninterruptible sleep keeps all the others waiting, so it gets less time. */
#define LONGEST_WAIT 2.0
#define LONGEST_WAIT_IN_STATE_D 0.2
#define POLL_US 50
#define SPIN_SECONDS 0.002

#define MOST_LISTINGS 64
#define LARGEST_STACK ((uint64_t)256 << 20)
#define LARGEST_STACK_IN_HEAP ((uint64_t)256 << 10)
#define REGISTER_BYTES 1024

enum tracee_state { TRACEE_RUNNING, TRACEE_STOPPED, TRACEE_STUCK, TRACEE_GONE };

struct tracee {
    struct thread thread;
    enum tracee_state state;
    int signal; /* that it was about to take, and must be handed back */
};

struct capture {
    struct space *space;
    struct stop_request request;
    struct number_map seen;
    struct {
        struct tracee *items;
        size_t count, capacity;
    } tracees;
    int refusal; /* an errno value */
    uint32_t refused_thread;
    double seconds;
};

static long trace(int request, uint32_t id, uintptr_t address, uintptr_t data)
{
    return ptrace(request, (pid_t)id, address, data);
}

/* Stopping */

bool stop_request_wants(struct stop_request request, uint32_t thread)
{
    for (size_t i = 0; i < request.thread_count; i++) {
        if (request.threads[i] == thread)
            return true;
    }
    return request.thread_count == 0;
}

/* Returns true when it found a thread that it had not seen. */
static bool seize_new_threads(struct capture *capture)
{
    const struct live_process *live = capture->space->live;
    struct live_threads ids = live_list_threads(live);
    size_t first = capture->tracees.count;

    for (size_t i = 0; !capture->refusal && i < ids.count; i++) {
        uint32_t id = ids.items[i];

        if (number_map_get(&capture->seen, id) || !stop_request_wants(capture->request, id))
            continue;
        number_map_put(&capture->seen, id, 1);

        if (trace(PTRACE_SEIZE, id, 0, 0) == 0) {
            *ARRAY_PUSH(&capture->tracees) = (struct tracee){.thread.id = id};
            continue;
        }

        /* A thread that is on its way out refuses too. */
        int cause = errno;
        char state = live_thread_state(live, id);

        if (cause != ESRCH && state && state != 'Z' && state != 'X') {
            capture->refusal = cause;
            capture->refused_thread = id;
        }
    }

    for (size_t i = first; !capture->refusal && i < capture->tracees.count; i++)
        trace(PTRACE_INTERRUPT, capture->tracees.items[i].thread.id, 0, 0);

    free(ids.items);
    return !capture->refusal && capture->tracees.count > first;
}

/* WNOWAIT leaves a signal's stop as it is, so the signal arrives even if we are killed. */
static void poll_tracee(struct tracee *tracee)
{
    siginfo_t info = {0};

    if (waitid(P_PID, tracee->thread.id, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) !=
        0) {
        tracee->state = errno == EINTR ? TRACEE_RUNNING : TRACEE_GONE;
    } else if (info.si_pid) {
        tracee->state = info.si_code == CLD_TRAPPED ? TRACEE_STOPPED : TRACEE_GONE;
        tracee->signal = info.si_status >> 8 ? 0 : info.si_status;
    }
}

static void wait_for_stops(struct capture *capture, double started)
{
    for (size_t i = 0; i < capture->tracees.count; i++) {
        struct tracee *tracee = &capture->tracees.items[i];

        while (tracee->state == TRACEE_RUNNING &&
               (poll_tracee(tracee), tracee->state == TRACEE_RUNNING)) {
            double waited = clock_seconds() - started;
            int state = waited > SPIN_SECONDS
                            ? live_thread_state(capture->space->live, tracee->thread.id)
                            : 'R';

            /* The first thread's exit is not reported while others live. */
            if (!state || state == 'Z')
                tracee->state = TRACEE_GONE;
            else if (waited > (state == 'D' ? LONGEST_WAIT_IN_STATE_D : LONGEST_WAIT))
                tracee->state = TRACEE_STUCK;
            else if (waited > SPIN_SECONDS)
                usleep(POLL_US);
            else
                sched_yield();
        }
    }
}

/* Copying */

static bool read_register_set(const struct space *space, struct thread *thread, uint32_t type)
{
    uint8_t bytes[REGISTER_BYTES];
    struct iovec vector = {bytes, sizeof bytes};

    return trace(PTRACE_GETREGSET, thread->id, type, (uintptr_t)&vector) == 0 &&
           thread_read_registers(thread, space->program, type,
                                 (struct span){bytes, vector.iov_len});
}

/* Up to the end of its mapping. A coroutine's stack may lie anywhere in a large heap. */
static uint64_t stack_end(const struct mapping_table *mappings, uint64_t address)
{
    /* The first thread's stack may have grown down since the mappings were read. */
    const struct mapping *mapping = mapping_table_from(mappings, address);
    const struct mapping *below = mapping ? mapping_table_before(mappings, mapping->start) : NULL;
    bool is_stack =
        mapping && (text_is(mapping->name, "[stack]") ||
                    (below && below->limit == mapping->start && !(below->flags & MAPPING_READ)));
    uint64_t most = is_stack || (mapping && mapping->limit - address <= (uint64_t)16 << 20)
                        ? LARGEST_STACK
                        : LARGEST_STACK_IN_HEAP;

    return mapping ? address + MIN_OF(mapping->limit - address, most)
                   : address + LARGEST_STACK_IN_HEAP;
}

static void copy_memory(struct space *space, uint32_t id, uint64_t start, uint64_t end)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    if (space_memory_from(space, start).size >= end - start)
        return;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's */
    struct iovec remote = {(void *)(uintptr_t)start, end - start};
    struct iovec local = {buffer_room(&bytes, end - start), end - start};
    ssize_t got = process_vm_readv((pid_t)id, &local, 1, &remote, 1, 0);

    if (got > 0) {
        bytes.size = (size_t)got;
        space_add_memory(space, start, &bytes);
    }
}

static void copy_thread(struct space *space, struct tracee *tracee)
{
    const struct unwind_abi *abi = space->program->arch->unwind;
    struct thread *thread = &tracee->thread;

    if (tracee->state == TRACEE_STUCK) {
        thread->is_stuck = true;
        live_read_blocked_registers(space->live, thread->id, abi->sp, &thread->registers);
    } else if (tracee->state != TRACEE_STOPPED || !read_register_set(space, thread, NT_PRSTATUS)) {
        tracee->state = TRACEE_GONE;
    } else if (abi->float_registers) {
        read_register_set(space, thread, NT_FPREGSET);
    }

    if (register_is_known(&thread->registers, abi->sp)) {
        uint64_t sp = thread->registers.values[abi->sp];

        /* The red zone, as far as it lies in the page of sp and so is sure to be there. */
        copy_memory(space, thread->id, sp - MIN_OF(sp % 4096, abi->red_zone),
                    stack_end(&space->mappings, sp));
    }
}

/* The tracer is a thread of its own: when it ends, the kernel lets go of those that never stopped.
 */
static void *run_tracer(void *argument)
{
    struct capture *capture = argument;
    struct space *space = capture->space;
    double started = clock_seconds();
    uint32_t reader = 0;

    /* A thread that has yet to stop may start another. */
    for (unsigned i = 0; i < MOST_LISTINGS && seize_new_threads(capture); i++)
        wait_for_stops(capture, started);

    for (size_t i = 0; !capture->refusal && i < capture->tracees.count; i++) {
        copy_thread(space, &capture->tracees.items[i]);
        if (capture->tracees.items[i].state != TRACEE_GONE)
            reader = capture->tracees.items[i].thread.id;
    }

    for (size_t i = 0; reader && i < space->uncopied.count; i++) {
        uint64_t page = space->uncopied.items[i];

        copy_memory(space, reader, page, stack_end(&space->mappings, page));
    }

    for (size_t i = 0; i < capture->tracees.count; i++)
        trace(PTRACE_DETACH, capture->tracees.items[i].thread.id, 0,
              (uintptr_t)capture->tracees.items[i].signal);

    capture->seconds = clock_seconds() - started;
    return NULL;
}

/* Ctrl-Z must not suspend us while we hold the process. */
static bool capture_threads(struct capture *capture, struct error *error)
{
    sigset_t all;
    sigset_t before;
    pthread_t tracer;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    errno = pthread_create(&tracer, NULL, run_tracer, capture);

    bool has_run = errno == 0 || FAIL_ERRNO(error, capture->space->name);

    if (has_run)
        pthread_join(tracer, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (has_run && capture->refusal)
        return live_explain_refusal(capture->space->live, capture->refused_thread, capture->refusal,
                                    error);
    return has_run;
}

bool space_stop_and_copy(struct space *space, struct stop_request request, struct error *error)
{
    struct capture capture = {space, request};

    if (!space->live)
        return FAIL(error, "%s: is a copy of a process's files, which has no threads to stop",
                    space->name);
    if (!space->program && !(space->program = live_open_program(space->live, error)))
        return false;
    if (!space->program->arch->unwind)
        return FAIL(error, "%s: the stacks of its machine cannot be walked", space->name);

    space_forget_copies(space);
    space->threads.count = 0;
    space->was_stopped = true;

    bool captured = capture_threads(&capture, error);

    for (size_t i = 0; captured && i < capture.tracees.count; i++) {
        struct thread *thread = &capture.tracees.items[i].thread;

        live_read_thread_name(space->live, thread->id, thread->name, sizeof thread->name);
        if (capture.tracees.items[i].state != TRACEE_GONE)
            space_add_thread(space, thread);
    }

    if (captured)
        report_note("%s: stopped for %.3f ms", space->name, capture.seconds * 1000);

    space->uncopied.copied = space->uncopied.count;
    free(capture.tracees.items);
    number_map_deinit(&capture.seen);
    return captured;
}

bool space_read_beyond_copies(const struct space *space)
{
    return space->uncopied.count > space->uncopied.copied;
}
