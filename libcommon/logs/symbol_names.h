/*
 * Finds a module's symbols by what a log calls them. Each producer has its own demangler, and many
 * leave out parameters or template arguments, so names that differ only in those are the same.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "module/module.h"

struct log_symbols {
    struct index_symbol *items;
    size_t count, capacity;
};

/* Set the module, which is borrowed, and zero the rest. */
struct log_names {
    struct module *module;

    bool has_short_names;
    struct number_map by_short_name; /* from a hash to the newest link, plus one */
    struct {
        struct name_link *items;
        size_t count, capacity;
    } links;
    struct log_symbols found;
};

void log_names_deinit(struct log_names *names);

/* The list lasts until the next call. */
const struct log_symbols *log_names_find(struct log_names *names, struct text name);

/* `stored` is as the module has it. */
bool log_name_matches(struct text logged, struct text stored);

/* True when all demanglers spell it alike, so a file that lacks it lacks the function. */
bool log_name_is_plain(struct text name);
