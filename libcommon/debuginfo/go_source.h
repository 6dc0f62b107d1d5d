/* Lines and inline frames from a Go program's own table. A unit is a run of functions. */
#pragma once

#include "debuginfo/source.h"

/* The table must outlive the source. */
/* Takes over `dwarf`, which may be NULL, and answers for the functions that it does not cover. */
struct unit_source *go_source_open(const struct go_table *table, struct unit_source *dwarf,
                                   bool has_details);
