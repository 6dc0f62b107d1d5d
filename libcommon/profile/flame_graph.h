/*
 * A flame graph: one SVG that needs nothing else. The boxes that can be seen are drawn in it, so it
 * serves as a picture too. Its script has the whole tree, as text and never as code, for zooming
 * and searching.
 */
#pragma once

#include "profile/call_tree.h"

void flame_graph_write(const struct call_tree *tree, const char *title, struct buffer *out);
