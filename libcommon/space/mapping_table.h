/*
 * The one table of mappings, ordered by address. It is an AVL tree whose nodes are shared between
 * copies, so a change takes logarithmic time, and a copy, as at a fork, takes none.
 *
 * It owns the mappings' strings. A mapping that it returns lasts until the table next changes. All
 * zero is an empty table. A table and its copies serve one thread.
 */
#pragma once

#include "base/line_reader.h"
#include "space/mapping.h"

struct mapping_table {
    struct mapping_node *root;
    size_t count;
};

void mapping_table_deinit(struct mapping_table *table);

/* The caller deinits the copy. */
struct mapping_table mapping_table_copy(const struct mapping_table *table);

/* As mmap does, it replaces what it overlaps. An empty mapping is ignored. */
void mapping_table_add(struct mapping_table *table, struct mapping mapping);

/* The same, but an overlap is an error, which gives only a cause. */
bool mapping_table_add_apart(struct mapping_table *table, struct mapping mapping,
                             struct error *error);

/* As munmap does. True when anything was there. */
bool mapping_table_cut(struct mapping_table *table, uint64_t start, uint64_t limit);

/* Reads a maps or smaps file. One without mappings, or with overlaps, is refused. */
bool mapping_table_read(struct mapping_table *table, struct line_reader *reader,
                        struct error *error);

/* Each of these is NULL when there is none. */

/* The mapping that holds the address. */
const struct mapping *mapping_table_find(const struct mapping_table *table, uint64_t address);

/* The same, or else the next one above. To visit all, start at 0 and go on from each limit. */
const struct mapping *mapping_table_from(const struct mapping_table *table, uint64_t address);

/* The last one that starts below the address. */
const struct mapping *mapping_table_before(const struct mapping_table *table, uint64_t address);
