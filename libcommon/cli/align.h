/* How TAB-separated lines look on a terminal. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Appends the lines with their columns padded to line up. */
void align_columns(struct buffer *out, struct text lines, bool colour);
