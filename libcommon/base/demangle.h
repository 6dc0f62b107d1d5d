/*
 * C++, Rust and D names as people write them. A demangler remembers its recent results, in bounded
 * memory, and serves one thread. All zero is a new one.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

struct demangler_generation {
    struct text_map places; /* from a mangled name to its place in `names`, plus one */
    struct {
        struct text *items;
        size_t count, capacity;
    } names;
    struct arena bytes;
};

struct demangler {
    struct demangler_generation current, previous;
    struct buffer scratch;
};

void demangler_deinit(struct demangler *demangler);

/*
 * Returns the demangled name, keeping any "@plt" or "@VERSION", or `name` itself when it is not
 * mangled. The result lasts until tens of megabytes more have been demangled: one record is safe.
 */
struct text demangle(struct demangler *demangler, struct text name);
