/*
 * Clang's ThinLTO makes a static function global as NAME.llvm.NUMBER, and some kernels print it as
 * NAME. All zero is an empty table, which reads each binary's symbols on first need.
 */
#pragma once

#include "base/map.h"
#include "module/module.h"

struct promoted_table {
    struct {
        struct string_list *items;
        size_t count, capacity;
    } lists;
    struct text_map by_name; /* "BINARY NAME" gives a list's position, plus one */
};

/* Call it when a binary that it has read is closed. It may then be used again. */
void promoted_table_deinit(struct promoted_table *table);

/* The stored names that are printed so, or NULL. They last until the next call. */
const struct string_list *promoted_names(struct promoted_table *table, struct module *binary,
                                         struct text name);
