/*
 * C++, Rust and D names as people write them. Recent results are remembered for the whole
 * process, in bounded memory. A demangler serves one thread, and all zero is a new one.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

struct demangler {
    struct buffer scratch;
};

void demangler_deinit(struct demangler *demangler);

/*
 * Returns the demangled name, keeping any "@plt" or "@VERSION", or `name` itself when it is not
 * mangled. The result lasts until tens of megabytes more have been demangled: one record is safe.
 */
struct text demangle(struct demangler *demangler, struct text name);

/* Nothing can be forgotten inside a parallel loop, so call this between loops that demangle much. */
void demangle_make_room(void);
