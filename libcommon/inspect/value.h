/*
 * A value: a type, and where its bytes are. Values are small and are passed by value. What they
 * point to lies in the reader's scratch arena. A step from a missing value gives a missing value.
 */
#pragma once

#include "inspect/value_frame.h"

/* The most that is read of one variable that is not in memory, or of one array. */
#define LARGEST_VALUE 65536

/* A pointer that the compiler did away with, to a variable that it kept. */
struct implicit_pointer {
    uint64_t position; /* in its contents */
    Dwarf_Die target;
    uint64_t offset; /* into the target */
    const struct value_frame *frame;
    struct implicit_pointer *next;
};

/* The bytes of a value that lies in registers, in pieces or in the DWARF itself. */
struct contents {
    size_t size;
    uint8_t *bytes;
    uint8_t *known;     /* the same bits, set where `bytes` has them */
    const char *reason; /* why the others are missing */
    struct implicit_pointer *pointers;
};

struct value {
    struct type *type;
    const struct contents *contents; /* NULL when it is in memory */
    uint64_t address;                /* or its position in the contents */
    const char *reason;              /* set when all of it is missing */
};

/* All missing at first. */
struct contents *contents_new(struct value_reader *reader, uint64_t size);

/* Positions count bits in the target's order. What does not fit is dropped. */
void contents_add_bits(const struct value_reader *reader, struct contents *contents,
                       uint64_t position, struct span from, uint64_t from_position, uint64_t count);

/* Of any size: the number is cut, or its sign is extended. */
struct value value_of_number(struct value_reader *reader, struct type *type, uint64_t number,
                             bool is_negative);

static inline struct value value_at(struct type *type, uint64_t address)
{
    return (struct value){type, NULL, address};
}

static inline struct value value_missing(struct type *type, const char *reason)
{
    return (struct value){type, .reason = reason};
}

/* These set the reader's reason when they fail. */
bool value_read(struct value_reader *reader, struct value value, uint8_t *bytes, size_t size);

/* An integer, an enum or a pointer, of up to 8 bytes. Its sign is extended. */
bool value_number(struct value_reader *reader, struct value value, uint64_t *number);

/* NULL when it is a real one. */
const struct implicit_pointer *value_implicit_pointer(struct value value);

/* What a pointer or a reference leads to. */
struct value value_dereference(struct value_reader *reader, struct value pointer);

/* The `index`th of a row of values like this one. */
struct value value_step(struct value first, uint64_t index);

struct value value_member(struct value_reader *reader, struct value whole,
                          const struct member *member);

/* Looks in base classes and anonymous members too. `die` gets the member's entry. */
bool value_find_declared(struct value_reader *reader, struct value whole, struct text name,
                         struct value *found, Dwarf_Die *die);

/* The same for names with dots between them. */
bool value_find_member(struct value_reader *reader, struct value whole, struct text path,
                       struct value *found);

/* The same, read as a number. */
bool value_member_number(struct value_reader *reader, struct value whole, const char *path,
                         uint64_t *number);
