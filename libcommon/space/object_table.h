/*
 * The objects that a space's mappings are of, each opened once. The spaces of one recording share a
 * table, so what is learnt of a file serves every process that maps it.
 */
#pragma once

#include "base/map.h"
#include "space/object.h"

struct object_table {
    size_t holders;

    struct witness witness;
    struct containers containers;
    const char *executable; /* see struct space_request */

    /*
     * Set for a source that has no memory to read a layout from. It is a pointer so that commands
     * which only read headers need not link the DWARF reader.
     */
    typeof(module_open_instead) *open_instead;

    struct mapped_object **items;
    size_t count, capacity;
    struct text_map newest_by_file; /* positions plus one */
    struct number_map by_module;    /* the same, for those that a source placed itself */

    /* Build IDs that came after their files were mapped. */
    struct string_list late_ids;
    struct text_map late_id_by_path; /* positions plus one, or 0 */
    uint64_t changes;
};

void object_table_release(struct object_table *table);

/* The object of a mapping that has a file. Never NULL. */
struct mapped_object *space_object_of(struct space *space, const struct mapping *mapping);
