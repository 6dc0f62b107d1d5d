/* Chooses a unit's sites, from which the site index is built. */
#pragma once

#include "debuginfo/unit.h"

/* For a source that knows only rows, as Go's table does. */
void unit_sites_from_rows(struct unit *unit);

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
void unit_sites_choose_statements(struct unit *unit, struct statement_list *list, bool are_markers);
