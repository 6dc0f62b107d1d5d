/* How many of the bytes of a file's functions have some quality, such as a source line. */
#pragma once

#include "package/functions.h"

/* The values of the steps that are measured. Bytes that are exempt count for nothing. */
enum { NOT_COVERED, COVERED, EXEMPT };

/*
 * Under `minimum` percent, the figure and the largest gaps, for the caller to free; else NULL.
 * `quality` is as in "resolve to a line". The toolchain's code never counts against the file.
 */
char *coverage_shortfall(const struct function_list *functions, const struct step_list *steps,
                         double minimum, const char *quality, bool counts_sizeless);
