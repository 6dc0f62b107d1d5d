/*
 * Finds a global variable, or the definition of a type, by its name in any unit of an object. Each
 * of the two costs one pass over the units, on first need. All zero is a new one.
 */
#pragma once

#include "debuginfo/study.h"

enum named_kind { NAMED_VARIABLE, NAMED_TYPE, NAMED_KIND_COUNT };

struct named_entries {
    bool is_listed[NAMED_KIND_COUNT];
    struct number_map last_by_hash; /* positions plus one */
    struct {
        struct named_entry *items;
        size_t count, capacity;
    } entries;
};

void named_entries_deinit(struct named_entries *names);

/* Visits each entry of this name, which has no qualifiers, until `visit` returns false. */
void named_entries_visit(struct named_entries *names, struct study *study, enum named_kind kind,
                         struct text name, bool (*visit)(void *argument, Dwarf_Die *die),
                         void *argument);
