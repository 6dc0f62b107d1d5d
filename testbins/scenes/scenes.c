/*
 * Dies, or waits, in the scene that its argument names. The right stack is this file's order of
 * calls: see `scene_stack` in tests/cli/stack.bash. No call is a tail call.
 */
#include <alloca.h>
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define STEP __attribute__((noinline, used))
#define SMALL_STACK (1 << 18)

volatile int sink, *volatile nowhere;
void (*volatile target)(void);

STEP void step_fault(void)
{
    *nowhere = 1; /* @fault */
    sink++;
}

static inline __attribute__((always_inline)) void step_inlined(void)
{
    step_fault();
    sink++;
}

STEP void step_wait(void)
{
    puts("waiting");
    fflush(stdout);
    while (sink >= 0)
        pause();
}

/* Signals */

STEP void step_handler(int number)
{
    (number == SIGUSR2 ? step_wait : step_fault)();
    sink++;
}

static void handle(int number, int flags)
{
    stack_t other = {.ss_sp = malloc(SMALL_STACK), .ss_size = SMALL_STACK};
    struct sigaction action = {.sa_handler = step_handler, .sa_flags = flags};

    sigaltstack(&other, NULL);
    sigaction(number, &action, NULL);
}

STEP void step_raise(int number, int flags)
{
    handle(number, flags);
    raise(number);
    sink++;
}

/* It is interrupted with no frame of its own. */
STEP void step_spin(void)
{
    while (sink >= 0)
        continue;
}

STEP void step_timer(void)
{
    handle(SIGVTALRM, SA_SIGINFO);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0}, {0, 30000}}, NULL);
    step_spin();
    sink++;
}

/* Calls */

STEP void step_call(void)
{
    target();
    sink++;
}

STEP int step_compare(const void *a, const void *b)
{
    assert(a == b);
    return 0;
}

STEP void step_sort(void)
{
    int values[] = {3, 1, 2, 0};

    qsort(values, 4, sizeof *values, step_compare);
    sink++;
}

STEP void step_clock(void)
{
    clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)nowhere);
    sink++;
}

STEP __attribute__((noreturn)) void step_never(void)
{
    step_fault();
    abort();
}

STEP void step_last(void)
{
    sink++;
    step_never();
}

/* Stacks */

STEP void step_deep(void)
{
    volatile char room[24];

    room[0] = 1;
    if (sink >= 0)
        step_deep();
    sink += room[0];
}

STEP void step_aligned(int size)
{
    volatile char wide[64] __attribute__((aligned(128)));
    volatile char *more = alloca(size);

    wide[0] = more[0] = 1;
    step_fault();
    sink += wide[0] + more[0];
}

STEP void step_fiber(void)
{
    step_fault();
    sink++;
}

STEP void step_switch(void)
{
    static ucontext_t here, there;

    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = calloc(1, SMALL_STACK), .ss_size = SMALL_STACK};
    makecontext(&there, step_fiber, 0);
    swapcontext(&here, &there);
    sink++;
}

STEP void step_smash(void)
{
    char bytes[16];
    char *volatile start = bytes;

    memset(start, 0x41, 300 + sink);
    step_fault();
    sink += bytes[0];
}

/* Threads */

static pthread_barrier_t all_started;

STEP void *step_idle(void *unused)
{
    pthread_barrier_wait(&all_started);
    while (sink >= 0)
        pause();
    return unused;
}

STEP void *step_worker(void *work)
{
    usleep(100000);
    ((void (*)(void))work)();
    sink++;
    return NULL;
}

STEP void step_threads(int idle, void (*work)(void))
{
    pthread_attr_t small;
    pthread_t thread;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, SMALL_STACK);
    pthread_barrier_init(&all_started, NULL, idle + 1);

    while (idle--)
        pthread_create(&thread, &small, step_idle, NULL);
    pthread_barrier_wait(&all_started);

    pthread_create(&thread, &small, step_worker, (void *)work);
    pthread_join(thread, NULL);
    sink++;
}

/* For a process that is looked at while it runs */

static void *return_at_once(void *unused)
{
    return unused;
}

static void count_signal(int number)
{
    (void)number;
    __atomic_add_fetch(&sink, 1, __ATOMIC_RELAXED);
}

/* Threads come and go, and each queued signal must arrive, until standard input ends. */
STEP void *step_churn(void *unused)
{
    pthread_t thread;

    for (int sent = 0; !target; sent++) {
        if (sink != sent)
            _exit(3);
        pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){0});
        pthread_create(&thread, NULL, return_at_once, NULL);
        pthread_join(thread, NULL);
    }
    return unused;
}

STEP void step_busy(void)
{
    pthread_t thread;

    signal(SIGRTMIN, count_signal);
    pthread_create(&thread, NULL, step_churn, NULL);
    puts("waiting");
    fflush(stdout);

    getchar();
    target = abort;
    pthread_join(thread, NULL);
    sink++;
}

/* The parent of a vfork sleeps in state D. */
STEP void step_vfork(void)
{
    char byte;

    if (vfork() == 0)
        _exit(write(1, "waiting\n", 8) < 0 || read(0, &byte, 1) < 0);
    sink++;
}

#define SCENE(name, call)                                                                          \
    if (strcmp(scene, name) == 0)                                                                  \
    call

STEP void step_outer(const char *scene)
{
    SCENE("plain", step_fault());
    SCENE("inlined", step_inlined());
    SCENE("signal", step_raise(SIGUSR1, SA_ONSTACK));
    SCENE("timer", step_timer());
    SCENE("null", step_call());
    SCENE("wild", (target = (void (*)(void))0x12345670, step_call()));
    SCENE("caught", (handle(SIGSEGV, SA_SIGINFO | SA_RESETHAND), step_call()));
    SCENE("abort", step_sort());
    SCENE("vdso", step_clock());
    SCENE("noreturn", step_last());
    SCENE("overflow", step_deep());
    SCENE("aligned", step_aligned(100 + sink));
    SCENE("fiber", step_switch());
    SCENE("smash", step_smash());
    SCENE("threads", step_threads(3, step_fault));
    SCENE("crowd", step_threads(64, step_wait));
    SCENE("handling", step_raise(SIGUSR2, SA_ONSTACK));
    SCENE("busy", step_busy());
    SCENE("vfork", step_vfork());
    sink++;
}

int main(int argc, char **argv)
{
    step_outer(argv[argc - 1]);
    sink++;
    return 0;
}
