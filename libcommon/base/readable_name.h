/* Names and paths as their author wrote them, for a person to read. Scripts get the exact ones. */
#pragma once

#include "base/buffer.h"

/*
 * The name that a C library's function is called by: "raise" for "__GI_raise". `symbol` is the
 * symbol at that address, and may be unknown. The result is a part of one of the two.
 */
struct text public_name(struct text function, struct text symbol);

/* Appends a demangled name, with "std::string" and the like, and without default allocators. */
void add_readable_name(struct buffer *out, struct text name);

/* Appends a path without its "." and "..": "./csu/../csu/start.c" becomes "csu/start.c". */
void add_readable_path(struct buffer *out, struct text path);
