/*
 * The units of a study that values are read from. Each is opened on first need and then stays open,
 * so its entries last until the study is closed. Vaddrs here are the DWARF's own: a module's, less
 * `shift`.
 */
#pragma once

#include "debuginfo/study.h"

struct open_unit {
    struct entry_unit entries;
    struct unit_locations locations;
    uint64_t language;
    bool is_by_gcc;
    struct split_unit split;

    /* Its functions and inlined calls, as the index has them. */
    bool has_scopes;
    struct step_list innermost;
    struct open_scope {
        Dwarf_Die die;
        uint32_t parent; /* its position plus one, or 0 for a function */
    } * scopes;
};

/* Set `study`, which is borrowed and must have a source, and zero the rest. */
struct open_units {
    struct study *study;
    struct {
        struct open_unit **items;
        size_t count, capacity;
    } all;
    struct number_map by_number, by_cu; /* positions plus one */
};

void open_units_deinit(struct open_units *units);

/* From a vaddr of the DWARF to the module's. */
uint64_t open_units_shift(const struct open_units *units);

/* The unit that owns a module's vaddr, with its scopes. NULL when there is none. */
struct open_unit *open_units_at(struct open_units *units, uint64_t module_vaddr);

/* The unit of any entry that was reached from an open one. Never NULL. */
struct open_unit *open_units_of_entry(struct open_units *units, Dwarf_Die *die);

/* Visits the first entry of every unit: split ones, type units and those of a dwz file too. */
void open_units_visit(struct open_units *units, void (*visit)(void *argument, Dwarf_Die *root),
                      void *argument);
