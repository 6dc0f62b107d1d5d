/* Dies in the way that its last argument names. The function step_SCENE is to blame. */
#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noinline, used))

struct wide {
    char first[20000];
    int last;
};

volatile int sink, minus_one = -1;
int *volatile nowhere, *volatile wild = (int *)0xbad0bad0;
struct wide *volatile no_struct;
const int constant = 1;
char data[64];

STEP void step_null(void) { *nowhere = 1; sink++; }
STEP void step_member(void) { sink = no_struct->last; }
STEP void step_wild(void) { *wild = 1; sink++; }
STEP void step_library(void) { sink = (int)strlen((char *)nowhere); }
STEP void step_call(void) { ((void (*)(void))nowhere)(); sink++; }
STEP void step_data(void) { void *volatile code = data; ((void (*)(void))code)(); sink++; }
STEP void step_constant(void) { int *volatile target = (int *)&constant; *target = 2; sink++; }
STEP void step_poison(void) { long *volatile target = (long *)0x4141414141414141; *target = 1; }
STEP void step_divide(void) { sink = minus_one / sink; }
STEP void step_quotient(void) { sink = INT_MIN; sink /= minus_one; }
STEP void step_trap(void) { sink++; __builtin_trap(); }
STEP void step_raise(void) { raise(SIGSEGV); sink++; }
STEP void step_abort(void) { sink++; abort(); }
STEP void step_assert(void) { assert(sink == 1); sink++; }
STEP void step_free(void) { void *volatile p = malloc(9); free(p); free(p); sink++; }

STEP __attribute__((stack_protect)) void step_smash(void)
{
    volatile char bytes[16], *volatile start = bytes;

    for (int i = 0; i < 32; i++)
        start[i] = 'A';
}

STEP void step_file(void)
{
    int file = open("table.db", O_RDWR | O_CREAT | O_TRUNC, 0600);

    sink = ((volatile char *)mmap(NULL, 8192, PROT_READ, MAP_SHARED, file, 0))[5000];
}

STEP void step_seccomp(void)
{
    /* Loads the call's number, and kills the process for one. Not every libc has the headers. */
    struct { unsigned short code; unsigned char yes, no; unsigned value; } rules[] = {
        {0x20}, {0x15, 0, 1, SYS_getppid}, {0x06, 0, 0, 0x80000000}, {0x06, 0, 0, 0x7fff0000}};
    struct { unsigned short count; void *rules; } filter = {4, rules};

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, 2, &filter);
    sink = syscall(SYS_getppid);
}

STEP void step_sent(void)
{
    if (fork() == 0) {
        dprintf(1, "sender %d\n", getpid());
        _exit(kill(getppid(), SIGSEGV));
    }
    for (;;)
        pause();
}

/* Overflows */

STEP void step_leap(void)
{
    volatile char large[4 << 20];

    large[sink] = 1;
    sink = large[1];
}

STEP int parse_expression(void);
STEP int parse_term(void) { return parse_expression() * 3 + sink; }
STEP int parse_factor(void) { return parse_term() * 5 + sink; }
STEP int parse_expression(void) { return (rand() % 3 ? parse_term() : parse_factor()) * 7 + sink; }
STEP void step_overflow(void) { srand(getpid()); sink = parse_expression(); }

/* Crash handlers */

static void abort_with_info(int number, siginfo_t *info, void *context) { abort(); }
static void raise_again(int number) { raise(number); sink++; }
static void crash_too(int number) { *nowhere = number; }
static void recover(int number) { mprotect(nowhere, 4096, PROT_READ | PROT_WRITE); }
static void wake_reporter(int number) { sink = 1; for (;;) pause(); }

static void handle(int number, void *handler, int flags)
{
    static char other[1 << 17];
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags | SA_ONSTACK};

    sigaltstack(&(stack_t){.ss_sp = other, .ss_size = sizeof other}, NULL);
    sigaction(number, &action, NULL);
}

static void *fault_later(void *unused)
{
    step_wild();
    return unused;
}

STEP void step_reporter(void)
{
    pthread_t thread;

    handle(SIGSEGV, wake_reporter, 0);
    pthread_create(&thread, NULL, fault_later, NULL);
    while (!sink)
        usleep(1000);
    abort();
}

/* A fault that was mended leaves its traces in the next signal's frame. */
STEP void step_mended(void)
{
    nowhere = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, recover, SA_SIGINFO);
    *nowhere = 1;

    handle(SIGALRM, step_abort, 0);
    ualarm(1000, 0);
    for (;;)
        pause();
}

#define ONCE (SA_NODEFER | SA_RESETHAND)
#define IS(name) (strcmp(scene, #name) == 0)
#define SCENE(name) if (IS(name)) step_##name()

int main(int argc, char **argv)
{
    const char *scene = argv[argc - 1];

    /* "info-null" is the scene null, under a handler. */
    for (int i = 0, fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}; i < 5; i++) {
        if (strncmp(scene, "info-", 5) == 0)
            handle(fatal[i], abort_with_info, SA_SIGINFO | ONCE);
        if (strncmp(scene, "bare-", 5) == 0)
            handle(fatal[i], raise_again, ONCE);
        if (strncmp(scene, "late-", 5) == 0)
            handle(fatal[i], raise_again, SA_RESETHAND);
        if (strncmp(scene, "twice-", 6) == 0)
            handle(fatal[i], crash_too, ONCE);
    }
    if (strchr(scene, '-'))
        scene = strchr(scene, '-') + 1;

    SCENE(null); SCENE(member); SCENE(wild); SCENE(library); SCENE(call); SCENE(data);
    SCENE(constant); SCENE(poison); SCENE(divide); SCENE(quotient); SCENE(trap); SCENE(raise);
    SCENE(abort); SCENE(assert); SCENE(free); SCENE(smash); SCENE(file); SCENE(seccomp);
    SCENE(sent); SCENE(leap); SCENE(overflow); SCENE(reporter); SCENE(mended);
    return sink;
}
