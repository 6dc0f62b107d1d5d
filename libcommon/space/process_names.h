/* Finds a running process by its name, in /proc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/*
 * The one live process whose name, program or argv[0] is `name`. `root` may be NULL. The error
 * lists the PIDs when there are several.
 */
bool process_find_by_name(const char *root, const char *name, unsigned *pid, struct error *error);
