/*
 * A jitdump: the file jit-PID.dump, in which a compiler logs each function that it makes, with the
 * time, and perhaps its lines and unwind rules. The format is in perf's jitdump-specification.txt.
 * Nothing in it frees code: a later function at the same address replaces the earlier.
 */
#pragma once

#include "space/jit_code.h"

/* Set `code`, which is borrowed, and zero the rest. */
struct jitdump {
    struct jit_code *code;

    struct frame_target target;
    bool counts_cycles; /* its times are the processor's counter, not nanoseconds */
    bool is_of_v8;

    uint64_t position;          /* of the next record; 0 until the header has been read */
    uint64_t lines, unwinding;  /* the positions of records that wait for their function, or 0 */
    struct number_map by_index; /* the functions' positions in `code`, plus one */
};

/* True for the path of one. */
bool jitdump_is_named(struct text path);

void jitdump_deinit(struct jitdump *dump);

/*
 * Each of these takes all of the file, which may have grown since the last call. Their errors give
 * only a cause. The header must be read first.
 */
bool jitdump_read_header(struct jitdump *dump, struct span file, struct error *error);

/*
 * Adds the functions up to this time, and gives that of the next in `next_time`, or UINT64_MAX.
 * A last record that is not whole is left for later. False when the rest is damaged.
 */
bool jitdump_read_until(struct jitdump *dump, struct span file, uint64_t time, uint64_t *next_time,
                        struct error *error);
