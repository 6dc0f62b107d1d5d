/* Time, for timeouts and progress. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Seconds since some fixed moment. */
static inline double clock_seconds(void)
{
    return (double)clock_ns(CLOCK_MONOTONIC) / 1e9;
}
