/* For LLVM's lli to compile at run time. It answers each line with an address, and never returns. */
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

volatile int sink;
void step_outer(void);

__attribute__((noinline)) void step_inner(void)
{
    char line[64];

    while (read(0, line, sizeof line) > 0 && dprintf(1, "%p\n", (void *)step_outer)) /* in step_inner */
        sink++;
}

__attribute__((noinline)) void step_outer(void)
{
    step_inner(); /* in step_outer */
    sink++;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    step_outer(); /* in main */
    return sink;
}
