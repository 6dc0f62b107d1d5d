/*
 * Types, as far as their values need them: without typedefs and qualifiers. Each is made once, from
 * its debug entry, and the reader owns it. DWARF may be malformed, so types may contain themselves.
 */
#pragma once

#include "debuginfo/type_size.h"
#include "inspect/value_reader.h"

enum language { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_RUST, LANGUAGE_GO };

enum type_kind {
    TYPE_UNKNOWN,
    TYPE_VOID,
    TYPE_INTEGER,
    TYPE_CHARACTER,
    TYPE_BOOLEAN,
    TYPE_FLOAT,
    TYPE_COMPLEX,
    TYPE_ENUM,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_ARRAY,
    TYPE_STRUCT, /* or a union, or a class */
    TYPE_FUNCTION,
};

struct member {
    struct text name; /* unknown for a base class, and for an anonymous union */
    Dwarf_Die die;
    struct type *type;
    uint64_t offset;
    uint32_t bit_offset, bit_size; /* from `offset`, for a bit field */
    struct span expression;        /* in place of `offset`, for a virtual base */
    bool is_base;
};

struct type {
    enum type_kind kind;
    struct debug_object *object;
    enum language language;
    Dwarf_Die die;
    struct text name; /* with no namespace; it may be unknown */
    uint64_t size;
    bool is_signed;

    /* An array. Each dimension is a type of its own. */
    uint64_t count;
    Dwarf_Die subrange;
    bool has_variable_count; /* only a frame can tell `count`; or the same holds for its elements */

    struct type *target; /* use type_target() */

    /* A struct, after type_complete(). */
    bool was_completed, is_incomplete;
    struct member *members;
    size_t member_count;
    Dwarf_Die variants; /* of a Rust enum; else its `addr` is NULL */
};

enum language language_of(uint64_t dwarf_language);

/* That of an entry's DW_AT_type. Never NULL. */
struct type *type_of_entry(struct value_reader *reader, struct debug_object *object,
                           enum language language, Dwarf_Die *die);

/* An array's element, or what a pointer leads to. Never NULL. */
struct type *type_target(struct value_reader *reader, struct type *type);

/* For a struct that its own unit only declares: looks for the definition in the others. */
void type_find_size(struct value_reader *reader, struct type *type);

/* The same, and reads its members. */
void type_complete(struct value_reader *reader, struct type *type);

/* Reads one member's entry, which belongs to `owner`. False for one that takes no room in it. */
bool type_read_member(struct value_reader *reader, const struct type *owner, Dwarf_Die *die,
                      struct member *member);

/* The type of a template's `number`th type parameter, with its size; or NULL. */
struct type *type_parameter(struct value_reader *reader, struct type *type, size_t number);

/* As the source spells it. See value_type_name.c. */
struct text type_name_of_entry(struct value_reader *reader, struct debug_object *object,
                               enum language language, Dwarf_Die *die);
struct text type_name(struct value_reader *reader, struct type *type);

/* What stands before the name of a type or a variable, such as "std::". */
struct text entry_qualifiers(struct value_reader *reader, struct debug_object *object,
                             Dwarf_Die *die);
