/* Writes values as gdb does. The parts are value_printer.c, value_text.c and one for each library.
 */
#pragma once

#include "inspect/value.h"

/* As gdb's defaults. */
#define MOST_ELEMENTS 200
#define MOST_REPEATS_SPELLED 10

struct printer {
    struct value_reader *reader;
    struct buffer *out;
    unsigned depth;

    bool has_shown;           /* some part was there */
    const char *first_reason; /* why the first missing part was */
};

void print_value(struct printer *printer, struct value value);

/* Writes the reader's reason in place of a part. It is true, as a library's printer returns. */
bool print_missing(struct printer *printer);

/* Writes what counts as a part that is there. */
void print_format(struct printer *printer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Before each item of a list: writes a comma, or "..." and is false when there have been enough. */
bool print_separator(struct printer *printer, uint64_t items_shown);

/* Values that lie one after another. */
struct sequence {
    struct value first;
    uint64_t count;
};

/* With commas between them, and no brackets. */
void print_elements(struct printer *printer, struct sequence elements);

/* value_text.c */

void print_character(struct printer *printer, const struct type *type, uint64_t code);

enum string_end {
    ENDS_AT_COUNT,
    ENDS_WITH_ARRAY, /* the same, but a last NUL is not shown */
    ENDS_AT_NUL,     /* it is in memory, and has no count */
};

void print_string(struct printer *printer, struct sequence characters, enum string_end end);

/* The same for counted bytes, where the DWARF has no type for them. */
void print_bytes_as_string(struct printer *printer, struct value first, uint64_t count);

/* The libraries. Each is false for a type that is none of its own. */

bool print_cxx_class(struct printer *printer, struct value value);
bool print_cxx_container(struct printer *printer, struct value value);
bool print_rust_struct(struct printer *printer, struct value value);

/* True for an instance of this template of the standard library: "vector", say. */
bool is_cxx_class(struct value_reader *reader, struct type *type, const char *name);

/* For an expression's [N] and *. Where one cannot be read, its first element is missing. */
bool cxx_as_sequence(struct value_reader *reader, struct value value, struct sequence *elements);
bool cxx_as_pointer(struct value_reader *reader, struct value value, struct value *pointer);
bool rust_as_sequence(struct value_reader *reader, struct value value, struct sequence *elements);

/* What a container shows whose own numbers disagree. */
#define NOT_CONSTRUCTED "it is not constructed, or is damaged"
