/*
 * Where one unit's functions are entered, and where its statements begin: what the site index is
 * built from. A source fills it when a struct unit points to one. All zero is an empty one.
 *
 * Files, names and scopes are numbered from 1, and 0 means "none" or "unknown".
 */
#pragma once

#include "debuginfo/unit.h"

struct unit_site {
    uint64_t vaddr;
    uint32_t scope, file, line, column;
    uint32_t name; /* of an entry: the function, mangled or else with its namespaces */
};

struct unit_site_list {
    struct unit_site *items;
    size_t count, capacity;
};

struct unit_sites {
    struct unit_site_list entries, statements;
    struct {
        struct unit_scope *items;
        size_t count, capacity;
    } scopes;
    struct text_list files, names;
    struct arena storage;
};

void unit_sites_deinit(struct unit_sites *sites);

/* For a source that knows only rows, as Go's table does. The texts are borrowed from `unit`. */
void unit_sites_from_rows(struct unit_sites *sites, const struct unit *unit);

/* A row of the line table at which a statement begins. */
struct statement {
    uint64_t key; /* for sorting */
    uint64_t vaddr;
    uint32_t scope, file, line, column;
    uint32_t enters;        /* the scope whose entry it marks */
    uint32_t before, after; /* the lines of its neighbours in the scope */
    bool is_at_its_code;    /* the instruction there has its line */
    bool is_implied;        /* it is no row, and counts only where its line has none */
    bool is_cold, is_repeated;
};

struct statement_list {
    struct statement *items;
    size_t count, capacity;
};

/*
 * Of statements in order of vaddr, adds one for each copy of each line. `are_markers` says that the
 * compiler wrote one row for each copy of a statement, and no more. It reorders the list.
 */
void unit_sites_choose_statements(struct unit_sites *sites, struct statement_list *list,
                                  bool are_markers);
