/*
 * Finds a module's symbols by what a log calls them. Each producer has its own demangler, and many
 * leave out parameters or template arguments, so names that differ only in those are the same.
 */
#pragma once

#include "logs/objects.h"

/* The list lasts until the next call for this object. */
const struct symbol_matches *log_find_symbols(struct log_object *object, struct text name);

/* `stored` is as the module has it. */
bool log_name_matches(struct text logged, struct text stored);

/* True when all demanglers spell it alike, so a file that lacks it lacks the function. */
bool log_name_is_plain(struct text name);
