#include "../kernel.h"

const char linux_banner[] = "Linux version " RELEASE " (tests) #1 SMP\n";

volatile int sink;
struct task_struct init_task;
SECTION(".data..percpu") long cpu_number = 1;
SECTION(".data..percpu") long current_task = 2;

struct namesake {
    int first, second;
} main_namesake;

/* The same size as its namesake. */
static NOINLINE void twin(void) { sink = 1; } /* main-twin */

/* Smaller than its namesake. */
static NOINLINE void helper(void) { sink = 2; } /* main-helper */

NOINLINE void report(int value) { sink = value; } /* report */

NOINLINE void panic(void)
{
    for (;;)
        report(0); /* panic */
}

#ifdef ARM64
static NOINLINE void tls_set(struct task_struct *task)
{
    report(1);
    report(task->thread.uw.tp_value >> 30);
}
#else
NOINLINE void x86_fsbase_write_task(struct task_struct *task, unsigned long fsbase)
{
    report(1);
    task->thread.fsbase = fsbase;
}
#endif

SECTION(".init.text") void start_kernel(void) { sink = 3; }
