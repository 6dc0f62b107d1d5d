/* Dies beyond tail calls, in the scene that its argument names. With -DLIBRARY, it is its library. */
#include <string.h>

#ifdef __clang__
#define STEP __attribute__((noinline, used))
#else
#define STEP __attribute__((noipa, used))
#endif

void step_relay(int number);

#ifdef LIBRARY

volatile int total, *volatile absent;

static STEP void step_hidden(int number)
{
    *absent = number;
    total++;
}

STEP void step_relay(int number)
{
    total = 1;
    step_hidden(number + total);
}

#else

volatile int sink, yes = 1, *volatile nowhere;

STEP void step_fault(int number)
{
    *nowhere = number;
    sink++;
}

void (*volatile pointer)(int) = step_fault;

/* Its argument is lost, and only the call sites can tell it. */
STEP void step_spent(int ticket)
{
    sink = ticket;
    pointer(yes);
    sink++;
}

static STEP void step_second(int number)
{
    sink = number;
    step_spent(number + 2); /* the second jump */
}

STEP void step_first(int number)
{
    sink = number;
    step_second(number + 1); /* the first jump */
}

STEP void step_other(int number)
{
    sink = -number;
    step_spent(number);
}

/* Two ways lead to step_spent. */
STEP void step_fork(int number)
{
    if (yes)
        step_second(number);
    else
        step_other(number);
}

STEP void step_indirect(int number)
{
    if (yes)
        pointer(number);
    else
        step_fault(number);
}

STEP void step_pong(int count);

/* How often these two ran is not known. */
STEP void step_ping(int count)
{
    if (count)
        step_pong(count - 1);
    else
        step_spent(5);
}

STEP void step_pong(int count)
{
    sink = count;
    step_ping(count);
}

/* It was entered again, so its caller's call site tells another value than its own. */
STEP void step_again(int count);

STEP void step_back(int count)
{
    step_again(count - 1);
}

STEP void step_again(int count)
{
    if (count > 1) {
        step_back(count);
        return;
    }

    pointer(yes);
    sink++;
}

STEP void step_outward(int number)
{
    sink = number;
    step_relay(number);
}

STEP size_t step_measure(const char *text)
{
    return strlen(text);
}

int main(int argc, char **argv)
{
    const char *scene = argv[argc - 1];

    if (strcmp(scene, "chain") == 0)
        step_first(70);
    if (strcmp(scene, "fork") == 0)
        step_fork(70);
    if (strcmp(scene, "indirect") == 0)
        step_indirect(70);
    if (strcmp(scene, "cycle") == 0)
        step_ping(3);
    if (strcmp(scene, "again") == 0)
        step_again(3);
    if (strcmp(scene, "library") == 0)
        step_outward(70);
    if (strcmp(scene, "ifunc") == 0)
        sink = (int)step_measure((const char *)nowhere);
    return sink;
}

#endif
