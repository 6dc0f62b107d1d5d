/* LLVM's symbolizer markup: {{{tag:field:field}}}. */
#pragma once

#include "logs/frame.h"

#define MARKUP_MOST_FIELDS 8

/* The first field is the tag. The texts borrow from the line. */
struct markup_element {
    struct text fields[MARKUP_MOST_FIELDS];
    size_t count;
};

/* Takes the element at the front of *text. */
bool markup_take(struct text *text, struct markup_element *element);

/* Fills in a zeroed frame, except for its text. False for an element that names no place. */
bool markup_to_frame(const struct markup_element *element, struct log_frame *frame);
