/* Prints how often each function was called, and each marked line was run: "SPEC COUNT". */
#include <stdio.h>

enum { SCALE, UNROLLED, CLONED, RARE, NESTED, RECURSIVE, BRANCH, COUNTERS };

static volatile unsigned long counts[COUNTERS];
static volatile int sink;
static int branch_line;

int scale(int value)
{
    counts[SCALE]++;
    if (value % 3 == 0) {
        branch_line = __LINE__, counts[BRANCH]++;
        value += sink;
    }
    return value * 5;
}

static inline void unrolled(int value)
{
    counts[UNROLLED]++;
    sink = value;
}

static inline int nested(int value)
{
    counts[NESTED]++;
    return scale(value) + scale(value + 1);
}

static __attribute__((noinline)) int cloned(int value, int mode, int unused)
{
    counts[CLONED]++;
    return mode ? value * mode + sink : value - sink;
}

__attribute__((cold, noinline)) void complain(int value)
{
    fprintf(stderr, "negative: %d\n", value);
}

__attribute__((noinline)) int rare(int value)
{
    counts[RARE]++;
    if (value < 0)
        complain(value);
    return value + sink;
}

int recursive(int depth)
{
    counts[RECURSIVE]++;
    if (depth > 0)
        sink = recursive(depth - 1);
    return depth;
}

int (*volatile pointer)(int) = scale;

int main(int argc, char **argv)
{
    int rounds = 10 * argc;

    for (int i = 0; i < rounds; i++) {
        sink = nested(i) + pointer(i);
        sink = cloned(i, 3, 0) + cloned(i, 0, 1) + rare(i);
        if (i % 4 == 1)
            sink = nested(sink & 7);
    }

#ifdef __clang__
#pragma clang loop unroll(disable) /* its debug information has one entry for all the copies */
#endif
    for (int i = 0; i < 4; i++)
        unrolled(i);
    recursive(rounds + 3);

    printf("scale %lu\nunrolled %lu\ncloned %lu\nrare %lu\nnested %lu\nrecursive %lu\n", counts[SCALE],
           counts[UNROLLED], counts[CLONED], counts[RARE], counts[NESTED], counts[RECURSIVE]);
    printf("calls.c:%d %lu\n", branch_line, counts[BRANCH]);
    return 0;
}
