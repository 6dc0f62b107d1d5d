/*
 * Names without return type, parameters, template arguments or Rust hash: "std::vector::push_back".
 * The rules of base/demangle.h hold here too, for threads and lifetimes.
 */
#pragma once

#include "base/buffer.h"

/*
 * Takes a name as it is stored: mangled C++, Rust or D, a generic of Go, or a template as DWARF
 * names it. Any other name comes back as it is. "@plt", "@VERSION" and " [clone .cold]" are kept,
 * since they tell one symbol from another.
 */
struct text demangle_short(struct text name);

/* The same without the memo, for a pass over many names. The result may lie in `scratch`. */
struct text demangle_short_into(struct text name, struct buffer *scratch);

/* How much of a readable name is its namespace, class or package: 13 in "std::vector::size". */
size_t name_scope_size(struct text name);
