/* Reading a site index, for the files of this folder alone. False means that it is damaged. */
#pragma once

#include "index/index.h"
#include "index/packed.h"
#include "sites/sites.h"

struct site_tables {
    const struct image *image;
    bool has_lines;
    struct packed_table names, files, entries, statements, scopes;
};

bool site_tables_open(struct site_tables *tables, const struct index *index);

/* The rows from `first` up to `end` are those that have the key. */
struct row_range {
    size_t first, end;
};

bool site_table_rows(const struct packed_table *table, uint64_t key, struct row_range *range);

/* Adds those of `entries` or `statements` that have the key. */
bool site_table_collect(const struct packed_table *table, uint64_t key, struct site_list *list);

/* The finders. */
bool find_function_sites(const struct site_tables *tables, struct text name,
                         struct site_list *list);
bool find_line_sites(const struct site_tables *tables, struct text file, uint32_t line,
                     struct site_list *list);

/* This one reads the file, and its error is an ordinary one. */
bool find_probe_sites(struct module *module, const struct site_spec *spec, struct site_list *list,
                      struct error *error);
