/*
 * Split DWARF: a unit's entries lie in a .dwo file or a .dwp package, and only a skeleton is in the
 * binary. libdw would open those files by itself, whatever they are and wherever they lead, and it
 * reads packages only since 0.191. So we find the unit, and show libdw just its sections.
 */
#pragma once

#include "base/map.h"
#include "debuginfo/entries.h"
#include "debuginfo/object_files.h"
#include "debuginfo/view.h"

/* The ID that pairs a skeleton with its split unit. False for a unit of another DW_UT_ type. */
bool split_unit_id(const struct entry_unit *unit, uint8_t wanted_type, uint64_t *id);

struct skeleton {
    uint64_t id;
    struct text dwo_name, directory;
    uint64_t base_address, addresses_offset, ranges_offset;
};

/* False for a unit that is whole. The texts borrow from the unit's sections. */
bool skeleton_read(const struct entry_unit *unit, struct skeleton *skeleton);

/* A split unit, open for reading. */
struct split_unit {
    struct debug_sections sections;
    struct dwarf_view view;
    struct entry_unit entries;

    /* Location lists are not loaded. They start here in that section of this file. */
    const struct elf_file *file;
    uint64_t locations_offset;
};

/* The .dwo and .dwp files of one object. */
struct split_files {
    const struct debug_sections *main; /* these are borrowed */
    const struct object_files *files;
    struct search *search;

    struct {
        struct elf_file **items;
        size_t count, capacity;
    } opened; /* each file that is used, which it owns */

    bool package_sought;
    const struct elf_file *package_file;
    struct debug_sections package;
    struct number_map package_rows; /* from a unit's ID to its row in the package's index */
    struct number_map dwo_files;    /* from a unit's ID to its place in `opened`, plus one */
};

void split_files_deinit(struct split_files *split);

/* Fills `package_rows` from `package`. `visit` may be NULL. False when the index is cut short. */
bool split_files_read_index(struct split_files *split, void (*visit)(void *argument, uint64_t id),
                            void *argument);

/* Looks for the file that holds this skeleton's unit, and remembers it. For one thread. */
bool split_files_find(struct split_files *split, const struct skeleton *skeleton);

/* Opens a unit that was found. Threads may call at once. Close the unit even after a failure. */
bool split_unit_open(struct split_unit *unit, const struct split_files *split,
                     const struct skeleton *skeleton);
void split_unit_close(struct split_unit *unit);
