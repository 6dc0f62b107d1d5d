/* Prints what the compiler makes of each member, as kaddr --offsetof should. */
#include <stddef.h>
#include <stdio.h>

#include "kernel.h"

#define SHOW(member) printf("task_struct.%s\t0x%zx\n", #member, offsetof(struct task_struct, member))

int main(void)
{
    SHOW(flags);
    SHOW(parent);
    SHOW(pid);
    SHOW(usage.counter);
    SHOW(packed);
    SHOW(ranges[3].end);
    SHOW(comm[5]);
    SHOW(grid);
    SHOW(thread.fsbase);
}
