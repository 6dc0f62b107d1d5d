/*
 * Shortening a name that exists only as text, for base/short_name.h. Each appends the name to `out`
 * without its arguments and parameters, and is false when the brackets do not pair up.
 */
#pragma once

#include "base/buffer.h"

bool drop_cxx_brackets(struct text name, struct buffer *out); /* it has no return type */
bool drop_rust_brackets(struct text name, struct buffer *out);
bool drop_d_brackets(struct text name, struct buffer *out);
bool drop_go_brackets(struct text name, struct buffer *out);

/* Whether it may be part of an identifier. */
bool is_in_identifier(char character);
