/* Spins below frames that no short unwind rule describes, with plain frames on both sides of each. */
#include <alloca.h>
#include <signal.h>
#include <time.h>

#define STEP __attribute__((noinline, used))

static volatile long sink;

STEP void step_leaf(void)
{
    for (int i = 0; i < 100000; i++)
        sink++;
}

STEP void step_spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        step_leaf();
    sink++;
}

STEP void step_handler(int number)
{
    step_spin();
    sink += number;
}

STEP void step_raise(void)
{
    raise(SIGUSR1);
    sink++;
}

STEP void step_realigned(int size)
{
    _Alignas(128) volatile char fixed[128];
    volatile char *varying = alloca(size);

    fixed[0] = varying[0] = 1;
    step_raise();
    sink += fixed[0] + varying[0];
}

STEP void step_outer(int size)
{
    step_realigned(size);
    sink++;
}

int main(int argc, char **argv)
{
    (void)argv;
    signal(SIGUSR1, step_handler);
    step_outer(argc * 32);
    return 0;
}
