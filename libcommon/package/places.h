/* Where debuggers look for a file's debug files. Each place is an absolute name in the set. */
#pragma once

#include "package/set.h"

/* As in "ab/cdef.debug", for the caller to free; NULL for a NULL ID. */
char *id_path_of(const char *build_id);

/* Adds the places that the binary's debuglink stands for. */
void add_debuglink_places(const struct member *binary, struct string_list *places);
