/*
 * Lines that are held back, since later lines may help to resolve them. Parsers see pieces. A piece
 * is a line as its program printed it: without terminal codes, and unwrapped from any JSON string
 * or syslog message. Answers are spliced into the original bytes.
 */
#pragma once

#include "base/arena.h"
#include "base/line_reader.h"
#include "logs/keywords.h"

struct log_line {
    size_t start, size; /* of its text, in the batch's bytes */
    uint64_t number;
    unsigned keywords;
};

struct log_piece {
    struct text text;
    const uint32_t *origins; /* where each character, and the end, is in the line; or NULL */
    const struct log_line *line;
    unsigned keywords;
    uint8_t quoting; /* how many strings it lies in */
    bool ends_line;
};

/* All zero is an empty batch. */
struct log_batch {
    struct keyword_finder finder;
    struct buffer bytes;
    struct {
        struct log_line *items;
        size_t count, capacity;
    } lines;
    unsigned keywords; /* of all its lines */

    struct {
        struct log_piece *items;
        size_t count, capacity;
    } pieces;
    struct arena decoded;
    size_t copied; /* how many of the bytes have been written */
};

void log_batch_deinit(struct log_batch *batch);
void log_batch_add(struct log_batch *batch, const struct line *line, uint64_t number,
                   unsigned keywords);

/* Makes the pieces. Add no more lines until the batch is finished. */
void log_batch_split(struct log_batch *batch);

/*
 * Copies the bytes before `old`, which is part of the piece and may be empty, and puts `new` in its
 * place, escaped as the piece was. Calls come in the order of the log.
 */
void log_batch_replace(struct log_batch *batch, const struct log_piece *piece, struct text old,
                       struct text new, struct buffer *out);

/* What ends the piece's line, for a line that is added to it. */
struct text log_batch_newline(const struct log_batch *batch, const struct log_piece *piece);

/* Copies the rest, unless `out` is NULL, and empties the batch. */
void log_batch_finish(struct log_batch *batch, struct buffer *out);
