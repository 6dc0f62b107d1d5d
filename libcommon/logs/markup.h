/* LLVM's symbolizer markup: {{{tag:field:field}}}. */
#pragma once

#include "base/text.h"

#define MARKUP_MOST_FIELDS 8

/* The first field is the tag. The texts borrow from the line. */
struct markup_element {
    struct text fields[MARKUP_MOST_FIELDS];
    size_t count;
};

/* Takes the element at the front of *text. */
bool markup_take(struct text *text, struct markup_element *element);
