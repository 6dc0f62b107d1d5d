/* Numbers in other tools' protocols, which are spelled as in C. */
#pragma once

#include "base/text.h"

/* True when the whole text is one: hexadecimal after 0x, octal after 0, and otherwise decimal. */
bool text_parse_c_number(struct text text, uint64_t *value);
