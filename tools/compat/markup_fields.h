/*
 * The elements of symbolizer markup, {{{tag:field:field}}}, read as strictly as LLVM does. A check
 * that fails says why on standard error, and points at the place in the line.
 */
#pragma once

#include "base/text.h"

#define MOST_KNOWN_FIELDS 6

/* The texts borrow from the line. */
struct element {
    struct text line, whole, tag;
    struct text fields[MOST_KNOWN_FIELDS];
    size_t count; /* of all its fields, known or not */
};

/* Takes the text up to the next element, and that element. False when there is none. */
bool element_take(struct text line, struct text *rest, struct text *before,
                  struct element *element);

/* Reports an error at a part of the element, and returns false. */
bool element_reject(const struct element *element, struct text part, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* More than `most` is only worth a warning, as the format may grow. */
bool element_has_fields(const struct element *element, size_t least, size_t most);

/* Rejects a field as not being `what`, unless it `is_valid`. */
bool element_expect(const struct element *element, size_t field, const char *what, bool is_valid);

bool element_address(const struct element *element, size_t field, uint64_t *address);
bool element_number(const struct element *element, size_t field, const char *what,
                    uint64_t *number);
