/* Ways for a leaf to be called. It is never run: tests write its samples themselves. */
#define KEPT __attribute__((noinline))

volatile int sink;
void (*volatile pointer)(void);

KEPT void leaf(void)
{
    sink++;
}

KEPT void unrelated(void)
{
    sink--;
}

KEPT void middle(void)
{
    leaf(); /* the only call */
    sink++;
}

KEPT void twice(void)
{
    leaf();
    leaf();
}

KEPT void by_pointer(void)
{
    pointer();
}

int main(void)
{
    middle();
    twice();
    by_pointer();
    leaf();
    pointer();
    return 0;
}
