/*
 * What one compilation unit says about its code, in a form that no longer depends on where it came
 * from. The index is built from these. All zero is an empty one, and one may be cleared and reused.
 *
 * Files, names and scopes are numbered from 1, and 0 means "none" or "unknown". The index stores
 * the first four structs word by word, so they must have no holes: see index/format.h.
 */
#pragma once

#include "base/arena.h"
#include "base/memory.h"
#include "base/text.h"

/* Under VARIANT_SKIP_LINE_ZERO, this bit of a discriminator marks a line that was borrowed. */
#define APPROXIMATE_LINE (UINT32_C(1) << 31)

/* Holds from `vaddr` to the next row's. A row with neither file nor scope ends a run of code. */
struct unit_row {
    uint64_t vaddr;
    uint32_t file, line, column, discriminator;
    uint32_t scope; /* the innermost */
};

/* A function, or a call that was inlined into `parent`. A parent comes before its children. */
struct unit_scope {
    uint32_t name, parent;
    uint32_t call_file, call_line, call_column;
    uint32_t qualifier_size; /* see struct frame */
};

/*
 * A jump from one function to another. With neither target it may lead anywhere. A function whose
 * compiler did not list its tail calls has one of those.
 */
struct unit_tail_call {
    uint64_t function; /* its scope */
    uint64_t vaddr;    /* of some byte of the jump, or 0 */
    uint64_t target;   /* or 0 */
    uint32_t target_name;
};

/* Where a scope's function is declared, and where its code starts if that is in one piece. */
struct scope_detail {
    uint32_t start_file, start_line;
    uint64_t start_vaddr;
    uint32_t has_start_vaddr, call_discriminator;
};

/* Where a function is entered, or a statement begins. */
struct unit_site {
    uint64_t vaddr;
    uint32_t scope, file, line, column;
    uint32_t name; /* of an entry: the function, mangled or else with its namespaces */
};

struct unit_site_list {
    struct unit_site *items;
    size_t count, capacity;
};

struct text_list {
    struct text *items;
    size_t count, capacity;
};

struct unit {
    struct {
        struct unit_row *items;
        size_t count, capacity;
    } rows; /* by vaddr, with no two at the same one */
    struct {
        struct unit_scope *items;
        size_t count, capacity;
    } scopes;
    struct {
        struct scope_detail *items;
        size_t count, capacity;
    } details; /* one for each scope under VARIANT_DETAILS, and otherwise none */
    struct {
        struct unit_tail_call *items;
        size_t count, capacity;
    } tail_calls; /* by function */

    /* Borrowed from the source, or kept in `storage`. */
    struct text_list files, names;
    struct arena storage;

    /* When the caller sets it, the source fills in these two, and may leave out the rows. */
    bool wants_sites;
    struct unit_site_list entries, statements;
};

void unit_clear(struct unit *unit);
void unit_deinit(struct unit *unit);

/* Adds a copy of the path, and returns its number: 0 when it is empty, or past the limit. */
uint32_t unit_add_file(struct unit *unit, struct text path);

/* Appends a row, unless it says the same as the last one. */
static inline void unit_add_row(struct unit *unit, struct unit_row row)
{
    const struct unit_row *last = unit->rows.count ? &unit->rows.items[unit->rows.count - 1] : NULL;

    if (!last || last->line != row.line || last->column != row.column || last->file != row.file ||
        last->scope != row.scope || last->discriminator != row.discriminator)
        *ARRAY_PUSH(&unit->rows) = row;
}

/* Appends to `files` or `names`, and returns its number. */
static inline uint32_t unit_add_text(struct text_list *list, struct text text)
{
    *ARRAY_PUSH(list) = text;
    return (uint32_t)list->count;
}
