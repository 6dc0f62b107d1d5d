/*
 * Leaves each kind of stack trace. The lines that a right answer names end in a marker, and each is
 * followed by a statement on another line, so a return address that is not adjusted names that one.
 */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

volatile long sink;
int table[8];
void (*volatile action)(void);

INLINED void leaf(void)
{
    action(); /* @leaf */
    sink += 1;
}

static KEPT void outer(void)
{
    leaf(); /* @outer */
    sink += 2;
}

KEPT void exported(void)
{
    outer(); /* @exported */
    sink += 3;
}

static KEPT void print_trace(void)
{
    void *frames[32];

    backtrace_symbols_fd(frames, backtrace(frames, 32), STDOUT_FILENO); /* @print_trace */
    sink += 4;
}

static KEPT void print_strings(void)
{
    void *frames[32];
    int count = backtrace(frames, 32); /* @print_strings */
    char **strings = backtrace_symbols(frames, count);

    for (int i = 0; i < count; i++)
        printf("app: [bt] %s\n", strings[i]);
    free(strings);
}

static void on_fault(int signal_number)
{
    print_trace();
    _exit(0);
}

static KEPT void fault(void)
{
    sink = 5;
    *(volatile int *)8 = 6; /* @fault */
}

static KEPT void overflow(void)
{
    table[8 + (sink > 100)] = 7; /* @overflow */
}

/* Prints its return addresses, and waits to be looked at. */
static KEPT void wait_here(void)
{
    void *frames[32];

    backtrace(frames, 32);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("%p %p\n", frames[1], frames[2]);
    fflush(stdout);
    pause();
}

static KEPT void spin(void)
{
    for (long i = 0; i < 40000000; i++) sink += i; /* @spin */
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    action = !strcmp(mode, "strings")    ? print_strings
             : !strcmp(mode, "signal")   ? fault
             : !strcmp(mode, "fault")    ? fault
             : !strcmp(mode, "overflow") ? overflow
             : !strcmp(mode, "wait")     ? wait_here
             : !strcmp(mode, "spin")     ? spin
                                         : print_trace;
    if (!strcmp(mode, "signal"))
        signal(SIGSEGV, on_fault);

    exported(); /* @main */
    sink += 8;
    return 0;
}
