/* JSON that a binary carries, such as its package note, made safe to put inside our own. */
#pragma once

#include "base/buffer.h"

/* Appends the object on one line, spelled as it is. Appends nothing for any other text. */
bool json_add_object(struct buffer *out, struct text text);
