/* Faults under the JVM. The lines that a right answer names end in a marker. */
volatile int sink;

#ifdef REBUILT
void added(void)
{
    sink = 1;
}
#endif

static __attribute__((noinline)) int load(int *place)
{
    return *place; /* @load */
}

void Java_App_go(void)
{
    int value = load((int *)(long)sink); /* @go */

    sink = value;
}
