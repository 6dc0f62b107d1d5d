/* The answers to --top, --callers and --callees, as aligned text or as JSON. */
#pragma once

#include "profile/call_paths.h"

#define KEY_COUNT 8
#define ALL_ROWS SIZE_MAX

struct table_request {
    enum call_key columns[KEY_COUNT]; /* in order, and each once */
    size_t column_count;

    size_t most_rows; /* 0 leaves it to the table */
    bool json, sorts_by_total;
    bool adds_lines; /* name:LINE */
};

/* A key that the table has already changes nothing. */
void add_table_column(struct table_request *request, enum call_key key);

/* Takes the list of --by. Bad usage is fatal. */
void parse_table_columns(struct table_request *request, const char *list);

void print_hottest(const struct call_tree *tree, const struct table_request *request);

void print_call_paths(const struct call_tree *tree, const struct table_request *request,
                      const char *name, enum call_direction direction);
