/*
 * Where an object's static variables are declared. Only a sanitizer's report asks, and for one or
 * two, so this is read from the DWARF on request and is no part of the index.
 */
#pragma once

#include "base/text.h"
#include "context/context.h"

struct variables;

/* Never NULL: an object whose DWARF cannot be read has no variables. */
struct variables *variables_open(struct context *context, const char *path);

/* NULL is allowed. */
void variables_close(struct variables *variables);

/* For the variable that starts at `vaddr`. The source is borrowed until the next call. */
bool variables_find(struct variables *variables, uint64_t vaddr, struct text *source,
                    uint32_t *line);
