/*
 * The colours of --filter-markup, written to standard output. The log's own colour is followed, so
 * that what we add stands out from it, and so that it comes back afterwards.
 */
#pragma once

#include "base/text.h"

/* All zero, but for `enabled`, is the terminal's plain state. */
struct paint {
    bool enabled;
    bool bold;
    char colour; /* the last digit of the log's code for it, or 0 */
};

/* Copies text of the log. Its colour codes are obeyed, or without colours dropped. */
void paint_log_text(struct paint *paint, struct text text);

/* Back to plain, as at the start of each line. */
void paint_reset(struct paint *paint);

/* What we add stands between these two. */
void paint_begin(const struct paint *paint);
void paint_end(const struct paint *paint);

/* Writes `before`, and then the value in a colour of its own. A text is escaped. */
void paint_text(const struct paint *paint, const char *before, struct text value);
void paint_format(const struct paint *paint, const char *before, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
