/* What each NAME_fuzz.c defines. libFuzzer calls it in `make fuzz`, and replay.c in the suite. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property that must hold for every input. */
#define FUZZ_REQUIRE(condition)                                                                    \
    ((condition) ? (void)0 : (fprintf(stderr, "does not hold: %s\n", #condition), abort()))
