/*
 * C++, Rust and D names as people write them. Recent results are remembered for each context,
 * in bounded memory. The tasks of a parallel loop may demangle at once: see name_memo_make_room().
 */
#pragma once

#include "base/buffer.h"

/*
 * Returns the demangled name, keeping any "@plt" or "@VERSION", or `name` itself when it is not
 * mangled. The result lasts until tens of megabytes more have been demangled: one record is safe.
 */
struct text demangle(struct text name);

/* GNAT's names have no mark, so the user must ask. As in GNU's tools, any other comes out as
 * <name>. */
struct text demangle_ada(struct text name);

static inline bool starts_as_mangled(struct text name)
{
    return name.size >= 3 && name.data[0] == '_' &&
           (name.data[1] == 'Z' || name.data[1] == 'R' || name.data[1] == 'D');
}

/*
 * What demangle() gives, for a name that may never be shown: with no memo and no warning. It fails
 * where that would warn, and for D, whose demangler cannot be stopped. `out` holds what was made.
 */
bool demangle_ahead(struct text name, struct buffer *out);

/* Whether the name starts as a mangled one does, and is not too long to demangle. */
bool is_mangled(struct text name);

/* One language each, with no memo, for a name that is_mangled. `out` must be empty. */
bool demangle_d(const char *mangled, struct buffer *out);
bool demangle_rust(const char *mangled, struct buffer *out);
bool demangle_java(const char *mangled, struct buffer *out);
bool demangle_cxx(const char *mangled, struct buffer *out);
bool demangle_cxx_name(const char *mangled, struct buffer *out); /* no return type or parameters */
