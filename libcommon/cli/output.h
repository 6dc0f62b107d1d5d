/*
 * Standard output, for the main thread. Append to output_buffer() and call output_end_record()
 * after each whole line. A closed pipe ends the process quietly; any other failed write is fatal.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct buffer *output_buffer(void);

/* Writes the buffer out if it has grown large. */
void output_end_record(void);

#define OUTPUT_MOST_PIECES 1024

/* Appends pieces of whole lines that were made elsewhere. Many are written without being copied. */
void output_add_pieces(const struct text *pieces, size_t count);

void output_flush(void);

/* Says that lines are TAB-separated columns, which a terminal then shows aligned and coloured. */
void output_use_columns(void);

/* The same for just these lines, in output that has others too. */
void output_add_columns(struct text lines);

/* True on a terminal, unless the user wants no colour. */
bool output_has_colour(void);

/* Writes the whole lines in the buffer without allocating, for a process that must end now. */
void output_salvage(void);

/* Flushes and closes, since some file systems report a failed write only then. */
void output_close(void);
