/*
 * The bytes of a dump file, read on demand. makedumpfile's flattened form is read as if it had been
 * reassembled. A file that was compressed as a whole is first unpacked into a scratch file.
 */
#pragma once

#include "base/file.h"
#include "space/mapping_table.h"

struct dump_stream {
    const char *path; /* borrowed */
    int descriptor;
    struct file_identity identity; /* of what the descriptor reads */

    /* Flattened: where each range lies in the file. Those that overlap others are in the table. */
    bool is_flattened, has_end_mark;
    struct {
        struct flat_record *items;
        size_t count, capacity;
    } records;
    struct mapping_table rewritten;
};

/* After a failure it still needs dump_stream_deinit(). */
bool dump_stream_open(struct dump_stream *stream, const char *path, struct error *error);
void dump_stream_deinit(struct dump_stream *stream);

/* Reads all of it or fails. */
bool dump_stream_read(const struct dump_stream *stream, uint64_t offset, void *bytes, size_t size);

/* Appends that much. A size beyond what the file could hold fails at once. */
bool dump_stream_append(const struct dump_stream *stream, uint64_t offset, uint64_t size,
                        struct buffer *out);

bool dump_stream_check_unchanged(const struct dump_stream *stream, struct error *error);
