/*
 * Where an object's static variables are declared. Only a sanitizer's report asks, and for one or
 * two, so this is read from the DWARF on request and is no part of the index.
 */
#pragma once

#include "debuginfo/study.h"

/* For the variable that starts at a module's vaddr. Appends its source's path. */
bool variables_find(struct study *study, uint64_t vaddr, struct buffer *source, uint32_t *line);
