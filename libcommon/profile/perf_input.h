/*
 * A recording, opened: a file, a pipe or a --threads folder, any of them perhaps compressed as a
 * whole. It owns its header and a stream for each part.
 */
#pragma once

#include "base/mapped_file.h"
#include "profile/perf_header.h"

struct perf_part {
    char *name; /* for messages */
    struct mapped_file file;
    struct perf_stream stream;
    size_t dropped; /* how much of the mapping has been given back */
    uint64_t last_time;
    bool has_ended;
};

struct perf_input {
    char *name;
    struct perf_header header;
    uint64_t saved_ns; /* when it was last written, or 0 for a pipe */
    uint64_t begun_ns; /* when its file was made, or else when it was opened */
    uint64_t size;     /* of all the parts, or 0 for a pipe */

    struct {
        struct perf_part *items;
        size_t count, capacity;
    } parts;

    int descriptor;
    struct decompressor *source;

    struct error damage; /* the first that was met; its message is empty when there is none */
};

/* "-" is standard input. Call perf_input_deinit() after a failure too. */
bool perf_input_open(struct perf_input *input, const char *path, struct error *error);
void perf_input_deinit(struct perf_input *input);

/* A part's next record. False at its end, however that came. */
bool perf_input_next(struct perf_input *input, struct perf_part *part, struct perf_record *record);

/* `cause` has no subject. */
void perf_input_note_damage(struct perf_input *input, const char *name, const char *cause);
