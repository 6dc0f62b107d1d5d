/*
 * A page to explore a profile in: the flame graph, its inverse and a table, in one HTML file that
 * needs no network. Its markup, style and scripts are the files in web/.
 */
#pragma once

#include "profile/call_tree.h"

/* The tree has details. `notes` are lines about the recording, which the page shows as text. */
void flame_page_write(const struct call_tree *tree, const char *title,
                      const struct string_list *notes, struct buffer *out);
