/* Spins, with one value in its registers, one on its stack and one on the heap. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

volatile int stop;
volatile double half = 0.5;
const char *status;

__attribute__((noinline)) double step_spin(double ratio, const char *constant, char *heap)
{
    volatile int on_stack = 7;

    while (!stop)
        __asm__ volatile("" : : "r"(constant), "r"(heap));
    return ratio * on_stack;
}

int main(void)
{
    status = strdup("running");
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    alarm(60);
    puts("ready");
    fclose(stdout);
    return (int)step_spin(half, "constant", strdup("heap"));
}
