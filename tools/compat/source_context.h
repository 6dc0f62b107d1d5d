/* The numbered lines of source that --print-source-context-lines shows. */
#pragma once

#include "base/buffer.h"

/* Appends `count` lines around `line`, or as many as there are. */
void add_source_context(struct buffer *out, struct text contents, uint64_t line, uint64_t count);

/* The same for a file. One that cannot be read has no lines. */
void add_source_context_of_file(struct buffer *out, struct text path, uint64_t line,
                                uint64_t count);
