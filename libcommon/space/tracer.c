#include "space/tracer.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "space/live_threads.h"
#include "space/system_call.h"

/* A thread in an uninterruptible sleep keeps all the others waiting, so it gets less time. */
#define LONGEST_WAIT 2.0
#define LONGEST_WAIT_IN_STATE_D 0.2
#define LONGEST_FORK_RETURN 0.1
#define POLL_US 50
#define SPIN_SECONDS 0.002

/* How long the caller may read while threads are held, and how long one request may take. */
#define LONGEST_READING 2.0
#define LONGEST_REQUEST 10.0
#define REAPING_PERIOD 0.02

/* A thread refuses us while it ends or execs, and until an earlier tracer has let go. */
#define REFUSAL_PATIENCE 0.05

/* A new thread or child of an attached thread starts out stopped, and runs when the tracer ends. */
#define HOLD_NEWBORNS (PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)

#define REGISTER_BYTES 1024

static long trace(int request, uint32_t id, uintptr_t address, uintptr_t data)
{
    return ptrace(request, (pid_t)id, address, data);
}

static bool wait_for(sem_t *semaphore, double seconds)
{
    uint64_t end_ns = clock_ns(CLOCK_REALTIME) + (uint64_t)(seconds * 1e9);
    struct timespec end = {(time_t)(end_ns / 1000000000), (long)(end_ns % 1000000000)};
    int result;

    do
        result = sem_timedwait(semaphore, &end);
    while (result != 0 && errno == EINTR);
    return result == 0;
}

/* Attaching */

/* This waits for any exec that is under way. It is where a tracer that hangs is cancelled. */
static int seize(uint32_t id)
{
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);

    int cause = trace(PTRACE_SEIZE, id, 0, HOLD_NEWBORNS) == 0 ? 0 : errno;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    return cause;
}

/* It was born to one, or took over the ID of one by exec. Only its tracer can interrupt it. */
static bool is_our_tracee(uint32_t id)
{
    return trace(PTRACE_INTERRUPT, id, 0, 0) == 0;
}

static void attach(struct tracer *tracer, struct tracee *tracee)
{
    uint32_t id = tracee->thread.id;
    double started = 0;

    for (int cause; (cause = seize(id)) && !is_our_tracee(id); usleep(POLL_US)) {
        char state = live_thread_state(tracer->process, id);

        if (cause == ESRCH || !state || state == 'Z' || state == 'X') {
            tracee->state = TRACEE_GONE;
            return;
        }

        started = started > 0 ? started : clock_seconds();
        if (clock_seconds() > started + REFUSAL_PATIENCE) {
            tracer->refusal = cause;
            tracer->refused_thread = id;
            return;
        }
    }
    tracee->state = TRACEE_ATTACHED;
}

/* Stopping */

static void read_extra_registers(const struct tracer *tracer, struct thread *thread)
{
    const struct unwind_abi *abi = tracer->program->arch->unwind;
    bool is_aarch64 = tracer->program->arch->machine == EM_AARCH64;
    const uint32_t types[] = {
        tracer->reads_all_registers || abi->float_registers
            ? value_abi_of(tracer->program->arch)->float_note
            : 0,
        tracer->reads_all_registers && is_aarch64 ? NT_ARM_TLS : 0,
        abi->vector_length_note,
    };
    uint8_t bytes[REGISTER_BYTES];

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct iovec set = {bytes, sizeof bytes};

        if (types[i] && trace(PTRACE_GETREGSET, thread->id, types[i], (uintptr_t)&set) == 0)
            thread_read_registers(thread, tracer->program, types[i],
                                  (struct span){bytes, set.iov_len});
    }
}

/* The call is mended at once, so that it is whole even if we are killed. */
static bool read_registers(const struct tracer *tracer, struct tracee *tracee)
{
    struct thread *thread = &tracee->thread;
    struct thread before = *thread;
    uint8_t bytes[REGISTER_BYTES];
    struct iovec set = {bytes, sizeof bytes};

    if (trace(PTRACE_GETREGSET, thread->id, NT_PRSTATUS, (uintptr_t)&set) != 0 ||
        !thread_read_registers(thread, tracer->program, NT_PRSTATUS,
                               (struct span){bytes, set.iov_len}))
        return false;

    tracee->was_restarted = call_restart(tracer->program, &before, bytes, set.iov_len);
    if (tracee->was_restarted)
        trace(PTRACE_SETREGSET, thread->id, NT_PRSTATUS, (uintptr_t)&set);

    /* It woke after it was seen asleep. */
    if (thread->registers.values[tracer->program->arch->unwind->sp] !=
        before.registers.values[tracer->program->arch->unwind->sp]) {
        thread->call.is_known = false;
        if (thread->state == 'S')
            thread->state = 'R';
    }

    thread->was_left_asleep = false;
    read_extra_registers(tracer, thread);
    return true;
}

/* WNOWAIT leaves a signal's stop as it is, so the signal arrives even if we are killed. */
static void poll_tracee(const struct tracer *tracer, struct tracee *tracee)
{
    siginfo_t info = {0};
    int options = WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL;

    if (waitid(P_PID, tracee->thread.id, &info, options) != 0) {
        tracee->state = TRACEE_GONE;
    } else if (info.si_pid) {
        bool has_stopped = info.si_code == CLD_TRAPPED && read_registers(tracer, tracee);

        tracee->state = has_stopped ? TRACEE_STOPPED : TRACEE_GONE;
        tracee->signal = info.si_status >> 8 ? 0 : info.si_status;
        tracee->has_forked = has_stopped && info.si_status >> 8 == PTRACE_EVENT_FORK;
    }
}

static void wait_for_stop(const struct tracer *tracer, struct tracee *tracee, double started)
{
    while (tracee->state == TRACEE_STOPPING &&
           (poll_tracee(tracer, tracee), tracee->state == TRACEE_STOPPING)) {
        double waited = clock_seconds() - started;
        int state =
            waited > SPIN_SECONDS ? live_thread_state(tracer->process, tracee->thread.id) : 'R';

        /* The first thread's exit is not reported while others live. */
        if (!state || state == 'Z' || (state == 't' && waited > 2 * LONGEST_WAIT))
            tracee->state = TRACEE_GONE;
        else if (waited > (state == 'D' ? LONGEST_WAIT_IN_STATE_D : LONGEST_WAIT) && state != 't')
            tracee->state = TRACEE_STUCK;
        else if (waited > SPIN_SECONDS)
            usleep(POLL_US);
        else
            sched_yield();
    }
}

static void interrupt(struct tracee *tracee)
{
    trace(PTRACE_INTERRUPT, tracee->thread.id, 0, 0);
    tracee->state = TRACEE_STOPPING;
}

static void apply_holds(struct tracer *tracer)
{
    for (enum hold hold = HOLD_ATTACH; hold <= HOLD_STOP; hold++) {
        for (size_t i = 0; i < tracer->count && !tracer->refusal; i++) {
            if (tracer->items[i].hold == hold && tracer->items[i].state == TRACEE_FREE)
                attach(tracer, &tracer->items[i]);
        }
    }

    double started = clock_seconds();

    tracer->stopped_at = tracer->stopped_at > 0 ? tracer->stopped_at : started;
    for (size_t i = 0; i < tracer->count && !tracer->refusal; i++) {
        if (tracer->items[i].hold != HOLD_STOP || tracer->items[i].state != TRACEE_ATTACHED)
            continue;

        call_prepare_restart(tracer->process, tracer->program, &tracer->items[i].thread);
        interrupt(&tracer->items[i]);
    }

    for (size_t i = 0; i < tracer->count; i++)
        wait_for_stop(tracer, &tracer->items[i], started);
}

/* Letting go */

static void mend_woken_sleepers(struct tracer *tracer)
{
    for (size_t i = 0; i < tracer->count; i++) {
        struct tracee *tracee = &tracer->items[i];

        if (tracee->state != TRACEE_ATTACHED ||
            strchr("SDZ", live_thread_state(tracer->process, tracee->thread.id)))
            continue;

        /* The snapshot must keep the thread as it was when it slept. */
        struct thread asleep = tracee->thread;

        interrupt(tracee);
        wait_for_stop(tracer, tracee, clock_seconds());
        tracee->thread = asleep;
        tracee->state = tracee->state == TRACEE_STOPPED ? TRACEE_STOPPED : TRACEE_FREE;
        tracee->was_woken = true;
    }
}

enum departure { PARENTS_FIRST, OTHERS, RESTARTED_LAST };

static void detach(const struct tracer *tracer, const struct tracee *tracee)
{
    uint32_t id = tracee->thread.id;
    uint8_t bytes[REGISTER_BYTES];
    struct iovec set = {bytes, sizeof bytes};

    if (tracee->was_restarted && trace(PTRACE_GETREGSET, id, NT_PRSTATUS, (uintptr_t)&set) == 0 &&
        call_yield_to_handler(tracer->process, tracer->program, id, tracee->signal, bytes))
        trace(PTRACE_SETREGSET, id, NT_PRSTATUS, (uintptr_t)&set);
    trace(PTRACE_DETACH, id, 0, (uintptr_t)tracee->signal);
}

static void detach_stopped(const struct tracer *tracer, enum departure departure)
{
    for (size_t i = 0; i < tracer->count; i++) {
        const struct tracee *tracee = &tracer->items[i];
        enum departure own = tracee->was_restarted || tracee->was_woken ? RESTARTED_LAST
                             : tracee->is_parent                        ? PARENTS_FIRST
                                                                        : OTHERS;

        if (tracee->state == TRACEE_STOPPED && own == departure)
            detach(tracer, tracee);
    }
}

/*
 * glibc 2.41 blocks all signals around a fork, and a blocked SIGCHLD is not dropped either. So the
 * parent must be past that before its child runs.
 */
static void wait_for_forks_to_return(const struct tracer *tracer)
{
    double end = clock_seconds() + LONGEST_FORK_RETURN;

    for (size_t i = 0; i < tracer->count; i++) {
        uint32_t id = tracer->items[i].thread.id;

        while (tracer->items[i].has_forked && clock_seconds() < end &&
               live_runs_with_signal_blocked(tracer->process, id, SIGCHLD))
            usleep(POLL_US);
    }
}

/*
 * An ignored signal is not dropped while the thread that it is for is traced: it wakes some other
 * thread. So the threads whose calls that would fail are the last to go.
 */
static void let_go(struct tracer *tracer)
{
    for (enum departure departure = PARENTS_FIRST; departure <= RESTARTED_LAST; departure++) {
        if (!tracer->has_given_up)
            mend_woken_sleepers(tracer);
        detach_stopped(tracer, departure);
    }
    tracer->seconds_stopped = clock_seconds() - tracer->stopped_at;
    wait_for_forks_to_return(tracer);
}

/*
 * An exec waits until the threads that it killed have been reaped, and either of our two threads
 * may be waiting for that exec. So each reaps while it waits for the other. The first thread is
 * left: its exit status may be our own host's to collect.
 */
static void reap_if_dead(const struct tracer *tracer, uint32_t id)
{
    siginfo_t info = {0};

    if (id != tracer->process->pid &&
        waitid(P_PID, id, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 && info.si_pid &&
        info.si_code != CLD_TRAPPED)
        waitid(P_PID, id, &info, WEXITED | WNOHANG | __WALL);
}

static bool wait_for_request(struct tracer *tracer)
{
    for (double end = clock_seconds() + LONGEST_READING;
         !wait_for(&tracer->asked, REAPING_PERIOD);) {
        if (clock_seconds() > end)
            return false;

        pthread_mutex_lock(&tracer->lock);
        for (size_t i = 0; i < tracer->count; i++)
            reap_if_dead(tracer, tracer->items[i].thread.id);
        pthread_mutex_unlock(&tracer->lock);
    }
    return true;
}

static void *run_tracer(void *argument)
{
    struct tracer *tracer = argument;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    /* NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous): see seize() */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);

    for (bool goes_on = true; goes_on; sem_post(&tracer->answered)) {
        bool was_asked = wait_for_request(tracer);

        pthread_mutex_lock(&tracer->lock);
        tracer->has_given_up = !was_asked;
        goes_on = was_asked && !tracer->is_ending;
        (goes_on ? apply_holds : let_go)(tracer);
        pthread_mutex_unlock(&tracer->lock);
    }
    return NULL;
}

/* The caller's side */

struct tracee *tracer_add(struct tracer *tracer, uint32_t id)
{
    if (tracer->is_started)
        pthread_mutex_lock(&tracer->lock);

    *ARRAY_PUSH(tracer) = (struct tracee){.thread.id = id};

    if (tracer->is_started)
        pthread_mutex_unlock(&tracer->lock);
    return &tracer->items[tracer->count - 1];
}

static void start(struct tracer *tracer)
{
    pthread_mutex_init(&tracer->lock, NULL);
    sem_init(&tracer->asked, 0, 0);
    sem_init(&tracer->answered, 0, 0);

    tracer->refusal = pthread_create(&tracer->thread, NULL, run_tracer, tracer);
    tracer->is_started = tracer->refusal == 0;
}

/* Our own signals wait meanwhile: between a stop and its mending, the process must not lose us. */
static void ask(struct tracer *tracer)
{
    AUTO_FREE uint32_t *ids = must_calloc(tracer->count + 1, sizeof *ids);
    size_t count = tracer->count;
    double started = clock_seconds();
    sigset_t all;
    sigset_t before;

    for (size_t i = 0; i < count; i++)
        ids[i] = tracer->items[i].thread.id;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (!tracer->is_started)
        start(tracer);
    if (tracer->is_started)
        sem_post(&tracer->asked);

    while (tracer->is_started && !wait_for(&tracer->answered, REAPING_PERIOD)) {
        for (size_t i = 0; i < count; i++)
            reap_if_dead(tracer, ids[i]);

        if (clock_seconds() > started + LONGEST_REQUEST) {
            pthread_cancel(tracer->thread);
            pthread_join(tracer->thread, NULL);
            tracer->is_started = false;
            tracer->has_given_up = true;
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool tracer_apply(struct tracer *tracer)
{
    ask(tracer);
    return !tracer->refusal && !tracer->has_given_up;
}

void tracer_end(struct tracer *tracer)
{
    if (!tracer->is_started)
        return;

    /* A tracer that has given up reads this no more. */
    pthread_mutex_lock(&tracer->lock);
    tracer->is_ending = true;
    pthread_mutex_unlock(&tracer->lock);

    sem_post(&tracer->asked);
    pthread_join(tracer->thread, NULL);
    tracer->is_started = false;
}
