/*
 * The members of an ar archive that is in memory, in GNU's, BSD's or AIX's format. It needs no
 * libarchive, which is too slow to load for a symbolizer.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* The name and the bytes are borrowed for the call. */
typedef void library_visitor(void *context, const char *name, struct span bytes);

bool is_static_library(struct span bytes);

/* The index and the table of names are not visited. The error gives only a cause. */
bool static_library_visit(struct span library, library_visitor *visit, void *context,
                          struct error *error);
