/*
 * The names that a JIT compiler gives its code in /tmp/perf-PID.map: lines of "START SIZE NAME".
 * Where entries overlap, the later one wins.
 */
#pragma once

#include "space/jit_code.h"

#define LARGEST_PERF_MAP (UINT64_C(2) << 30)

/*
 * Adds the entries, and returns how many bytes they took. In a map that is still growing, a last
 * line without its ending is left for the next time.
 */
uint64_t perf_map_add_lines(struct jit_code *code, struct line_reader *reader, bool is_growing);

/* Reads a copy that the user gave. One with no entries is refused. The caller releases it. */
struct jit_code *perf_map_read(struct context *context, const char *path, struct error *error);
