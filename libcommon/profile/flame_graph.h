/*
 * A flame graph: one SVG that needs nothing else. The boxes that can be seen are drawn in it, so it
 * serves as a picture too. Its script has the whole tree, as text and never as code, for zooming
 * and for exact searches.
 */
#pragma once

#include "profile/call_tree.h"

/* `unit` is what the tree's weights count, in the plural. */
void flame_graph_write(const struct call_tree *tree, const char *title, const char *unit,
                       struct buffer *out);
