/* Prints the vaddr of the call to it, a TAB, and the frames that its caller says are there. */
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>

volatile int sink;

static int take_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
    (void)size;
    *(unsigned long *)bias = info->dlpi_addr;
    return 1;
}

__attribute__((noinline)) void probe(const char *leaf, int leaf_line, const char *middle,
                                     int middle_line, const char *outer, int outer_line)
{
    unsigned long bias;

    dl_iterate_phdr(take_bias, &bias);
    printf("%#lx\t%s@chain.h:%d < %s@chain.h:%d < %s@chain.c:%d\n",
           (unsigned long)__builtin_return_address(0) - 1 - bias, leaf, leaf_line, middle,
           middle_line, outer, outer_line);
}
