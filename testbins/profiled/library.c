/* Built twice, with two names for INSIDE. */
volatile int calls;

__attribute__((noinline)) static void INSIDE(void (*work)(void))
{
    work();
    calls++;
}

void entry(void (*work)(void))
{
    INSIDE(work);
    calls++;
}
