/*
 * An object's DWARF, opened on request for what no index holds: variables, types and embedded
 * source. Each unit is opened on first need and then stays open, so its entries last until the
 * study is closed. Vaddrs here are the DWARF's own: a module's, less `shift`.
 */
#pragma once

#include "context/context.h"
#include "debuginfo/file_table.h"
#include "debuginfo/location_list.h"
#include "debuginfo/source.h"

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

struct study {
    struct object_files files;
    struct search search;
    struct symbol_set symbols;
    struct unit_source *source; /* or NULL, and then there are no units */
    const struct dwarf_view *view;
    struct file_table file_table;
    uint64_t shift;

    struct {
        struct open_unit **items;
        size_t count, capacity;
    } units;
    struct number_map units_by_number, units_by_cu; /* positions plus one */

    /* The location lists of each .dwo or .dwp file, loaded on first need. */
    struct number_map split_lists_by_file; /* positions plus one */
    struct {
        struct debug_sections *items;
        size_t count, capacity;
    } split_lists;

    /* For variables.c: from a static variable's vaddr to its entry's offset. */
    struct number_map variables;
    bool has_variables;
};

/*
 * Takes over `binary`, which may be NULL. Never NULL: without DWARF, there are just no units. The
 * last two are as in a module's origin, and may be NULL.
 */
struct study *study_open(struct context *context, struct elf_file *binary, const char *location,
                         const char *object_root);

/* NULL is allowed. */
void study_close(struct study *study);

/* The unit that owns a module's vaddr, with its scopes. NULL when there is none. */
struct open_unit *study_unit_at(struct study *study, uint64_t module_vaddr);

/* The unit of any entry that was reached from an open one. Never NULL. */
struct open_unit *study_unit_of_entry(struct study *study, Dwarf_Die *die);

/* Visits the first entry of every unit: split ones, type units and those of a dwz file too. */
void study_visit_units(struct study *study, void (*visit)(void *argument, Dwarf_Die *root),
                       void *argument);

/* The text that the compiler embedded for a source file of the unit at a module's vaddr, or
 * unknown. */
struct text study_embedded_source(struct study *study, uint64_t vaddr, struct text path);
