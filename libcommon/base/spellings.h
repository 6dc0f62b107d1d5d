/* The ways in which people write a function's demangled name, short of dropping its arguments. */
#pragma once

#include "base/buffer.h"

#define MOST_SPELLINGS 4

/*
 * Whole, without parameters, without return type, and without both: those that differ from one
 * another and from `stored`. Returns how many. They last as demangle()'s results do.
 */
size_t name_spellings(struct text stored, struct buffer *scratch,
                      struct text spellings[MOST_SPELLINGS]);

/* "ns::f(int) const" gives "ns::f". A clone or a stub keeps its suffix, and so is not shortened. */
struct text without_parameters(struct text name);
