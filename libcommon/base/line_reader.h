/*
 * Reads text a line at a time, as people really save it: LF or CRLF, with a byte-order mark, in
 * UTF-16 (given back as UTF-8), without a last newline. Every list, log and table that we read
 * comes through here. A line is borrowed until the next call.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct line {
    struct text text; /* without the byte-order mark and the line ending */
    struct text raw;  /* with them, for a filter to copy */
    bool overlong;    /* one piece of a line that is longer than LIMIT_LINE_LENGTH */
};

enum text_encoding { ENCODING_UNDECIDED, ENCODING_BYTES, ENCODING_UTF16_LE, ENCODING_UTF16_BE };

struct line_reader {
    const char *name; /* for messages; borrowed */
    size_t number;    /* of the line last read, from 1 */
    char separator;   /* a newline, unless set to NUL before the first read */

    /* Called before a read that would block: the moment to flush answers. */
    void (*before_wait)(void *context);
    void *context;
    void (*after_wait)(void); /* optional too: files and processes may have changed meanwhile */

    int descriptor;
    bool owns_descriptor, at_end, inside_overlong;
    int read_errno;
    enum text_encoding encoding;
    struct buffer decoded, undecoded;
    size_t position, scanned;
};

/* Reads a descriptor that stays the caller's. */
void line_reader_init(struct line_reader *reader, int descriptor, const char *name);

/* Reads a copy of these bytes. */
void line_reader_init_memory(struct line_reader *reader, struct span bytes, const char *name);

/* Opens a path that the user typed: a pipe will do, and "-" is standard input. */
bool line_reader_open(struct line_reader *reader, const char *path, struct error *error);

/* Opens a path that we worked out ourselves, such as one under --root: regular files only. */
bool line_reader_open_regular(struct line_reader *reader, const char *path, struct error *error);

void line_reader_deinit(struct line_reader *reader);

/* False at the end, and after a failed read: ask line_reader_check() which. */
bool line_reader_next(struct line_reader *reader, struct line *line);
bool line_reader_check(const struct line_reader *reader, struct error *error);

/* The quick way through a long list: takes the next line if it is a hex number and nothing else. */
bool line_reader_take_hex(struct line_reader *reader, uint64_t *number);
