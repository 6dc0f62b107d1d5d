/* Lines and inline frames from a Go program's own table. A unit is a run of functions. */
#pragma once

#include "debuginfo/source.h"

/* Adds units for the functions that the source's DWARF does not cover. It borrows the table. */
void go_source_add(struct unit_source *source, const struct go_table *table);

bool go_source_read(const struct unit_source *source, size_t number, struct unit *unit,
                    struct error *error);
