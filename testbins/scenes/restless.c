/*
 * A process to look at again and again. It does what its arguments name, each on a thread, and ends
 * with a message as soon as a system call fails. SIGRTMIN is counted, and SIGRTMIN+1 asks for the
 * counts. The right stacks are this file's order of calls: see tests/cli/stress.py.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noinline, used))
#define WAIT_MS 150

#ifdef PLUGIN

static volatile long sunk;

void PLUGIN(void)
{
    for (int i = 0; i < 100000; i++)
        sunk++;
}

#else

static volatile long sink, timeouts;
static char **arguments;

static void require(int is_sound, const char *call)
{
    if (!is_sound) {
        printf("failed: %s: %s\n", call, strerror(errno));
        fflush(stdout);
        _exit(3);
    }
}

static void count_timeout(void)
{
    __atomic_add_fetch(&timeouts, 1, __ATOMIC_RELAXED);
}

/* Waits. One whose deadline starts afresh at each look never times out. */

STEP void step_epoll(void)
{
    struct epoll_event event;

    require(epoll_wait(epoll_create1(0), &event, 1, -1) >= 0, "epoll_wait");
}

STEP void step_poll(void)
{
    static int set;
    struct epoll_event event;

    set = set ? set : epoll_create1(0);
    require(epoll_wait(set, &event, 1, WAIT_MS) == 0, "timed epoll_wait");
    count_timeout();
}

/* A server that is busy for half of its time. */
STEP void step_serve(void)
{
    static int set;
    struct epoll_event event;

    for (volatile int i = 0; i < 500000; i++)
        continue;

    set = set ? set : epoll_create1(0);
    require(epoll_wait(set, &event, 1, 1) == 0, "short epoll_wait");
    count_timeout();
}

static volatile sig_atomic_t alarms;

static void count_alarm(int number)
{
    (void)number;
    alarms++;
}

/* A handler must end this wait, and nothing else may. */
STEP void step_alarm(void)
{
    static int set;
    struct epoll_event event;
    sigset_t mask;

    if (!set) {
        set = epoll_create1(0);
        signal(SIGALRM, count_alarm);
        ualarm(50000, 50000);
    }

    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    sigdelset(&mask, SIGALRM);
    alarms = 0;
    require(epoll_pwait(set, &event, 1, -1, &mask) < 0 && alarms == 1, "epoll_pwait for a signal");
}

STEP void step_sigwait(void)
{
    sigset_t none;

    sigemptyset(&none);
    sigtimedwait(&none, NULL, &(struct timespec){0, WAIT_MS * 1000000});
    require(errno == EAGAIN, "sigtimedwait");
    count_timeout();
}

STEP void step_recv(void)
{
    struct timeval limit = {0, WAIT_MS * 1000};
    int pair[2];
    char byte;

    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    require(recv(pair[0], &byte, 1, 0) < 0 && errno == EAGAIN, "timed recv");
    count_timeout();
    close(pair[0]);
    close(pair[1]);
}

/* A stop would end this with a part written. */
STEP void step_write(void)
{
    static char bytes[1 << 20];
    int ends[2];

    require(pipe(ends) == 0 && write(ends[1], bytes, sizeof bytes) == sizeof bytes, "write");
}

/* Changes */

STEP void *step_child(void *unused)
{
    sink++;
    return unused;
}

STEP void step_threads(void)
{
    pthread_t thread;

    /* The kernel refuses this during another thread's exec. */
    if (pthread_create(&thread, NULL, step_child, NULL) == 0)
        pthread_join(thread, NULL);
    sink++;
}

/* glibc 2.41's fork() blocks SIGCHLD, so the kernel may wake any thread with it, debugger or not. */
static pid_t start_child(void)
{
#ifdef __s390__
    return (pid_t)syscall(SYS_clone, 0, SIGCHLD, 0, 0, 0);
#else
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
#endif
}

STEP void step_fork(void)
{
    pid_t child = start_child();

    if (child == 0)
        _exit(0);
    require(child > 0 && waitpid(child, NULL, 0) == child, "fork");
    usleep(1000);
    sink++;
}

/* It always has a child, and one is always about to end. */
STEP void step_pool(void)
{
    static __thread pid_t older;
    pid_t child = start_child();

    if (child == 0) {
        usleep(2000);
        _exit(0);
    }
    require(child > 0 && (!older || waitpid(older, NULL, 0) == older), "fork");
    older = child;
}

#define USE(colour)                                                                                \
    STEP void step_##colour(void)                                                                  \
    {                                                                                              \
        void *library = dlopen("./" #colour ".so", RTLD_NOW);                                      \
                                                                                                   \
        require(library != NULL, "dlopen");                                                        \
        ((void (*)(void))dlsym(library, "step_in" #colour))();                                     \
        dlclose(library);                                                                          \
        sink++;                                                                                    \
    }

USE(red)
USE(blue)

STEP void step_load(void)
{
    step_red();
    step_blue();
    sink++;
}

STEP void step_exec(void)
{
    usleep(3000 + getpid() % 7 * 100);
    execv(arguments[0], arguments);
    require(0, "execv");
}

STEP void step_exit(void)
{
    usleep(2000 + getpid() % 13 * 500);
    _exit(0);
}

STEP void *step_repeat(void *step)
{
    while (sink >= 0)
        ((void (*)(void))step)();
    return NULL;
}

static void count_signal(int number)
{
    static long signals;
    char line[64];

    if (number == SIGRTMIN)
        signals++;
    else
        (void)!write(1, line, snprintf(line, sizeof line, "%ld %ld\n", signals, timeouts));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*step)(void);
    } steps[] = {
        {"epoll", step_epoll}, {"poll", step_poll},       {"sigwait", step_sigwait},
        {"recv", step_recv},   {"write", step_write},     {"fork", step_fork},
        {"load", step_load},   {"threads", step_threads}, {"exec", step_exec},
        {"exit", step_exit}, {"serve", step_serve}, {"pool", step_pool}, {"alarm", step_alarm},
    };
    struct sigaction action = {.sa_handler = count_signal};
    pthread_t thread;
    sigset_t others;

    arguments = argv;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);

    /* Only step_alarm takes this one. */
    sigemptyset(&others);
    sigaddset(&others, SIGALRM);
    sigprocmask(SIG_BLOCK, &others, NULL);

    /* Only this thread takes the two signals. */
    sigaddset(&action.sa_mask, SIGRTMIN);
    sigaddset(&action.sa_mask, SIGRTMIN + 1);
    sigprocmask(SIG_BLOCK, &action.sa_mask, &others);
    sigaction(SIGRTMIN, &action, NULL);
    sigaction(SIGRTMIN + 1, &action, NULL);

    if (!getenv("STARTED"))
        (void)!write(1, "waiting\n", 8);
    setenv("STARTED", "yes", 1);

    for (int i = 1; i < argc; i++) {
        for (size_t j = 0; j < sizeof steps / sizeof *steps; j++) {
            if (strcmp(argv[i], steps[j].name) == 0)
                pthread_create(&thread, NULL, step_repeat, (void *)steps[j].step);
        }
    }

    while (sink >= 0)
        sigsuspend(&others);
    return 0;
}

#endif
