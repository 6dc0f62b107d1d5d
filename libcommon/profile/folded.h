/*
 * Folded stacks: "command;outermost;...;innermost COUNT", sorted by their bytes. A comparison has
 * two counts, BEFORE and AFTER, as flamegraph.pl reads them.
 */
#pragma once

#include "profile/call_tree.h"

/* Appends each line to `out`, and then calls `end_line`, which may empty it. */
void folded_write(const struct call_tree *tree, struct buffer *out, void (*end_line)(void));
