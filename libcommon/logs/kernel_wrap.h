/* Puts together the lines of a kernel log that a mail program or a terminal has wrapped. */
#pragma once

#include "base/text.h"

enum wrap { WRAP_NONE, WRAP_AT_SPACE, WRAP_IN_WORD };

/* Without its indentation and a mail's quotation marks. */
struct text kernel_unquoted(struct text line);

/* How `line` goes on in `next`, which is unquoted. Neither has blanks at its end. */
enum wrap kernel_line_wrap(struct text line, struct text next);
