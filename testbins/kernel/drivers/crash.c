#include "../kernel.h"

struct namesake {
    int first;
    long second;
} crash_namesake;

static NOINLINE void twin(void) { sink = 1; } /* crash-twin */

static NOINLINE void helper(void) { sink = 2, sink = 3, sink = 4, sink = 5; } /* crash-helper */

NOINLINE void handle_crash(void)
{
    panic(); /* handle-crash */
}

/* On arm64 this starts at handle_crash's return address. */
NOINLINE void innocent(void) { sink = 6; } /* innocent */

INLINE void check_key(void)
{
    report(7); /* check-key */
}

NOINLINE void write_trigger(void)
{
    check_key(); /* write-trigger */
    sink = 8;    /* after-call */
}
