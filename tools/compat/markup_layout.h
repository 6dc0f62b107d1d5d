/*
 * The modules and mappings that a log's markup has declared, checked as strictly as LLVM does. It
 * owns them. All zero has none.
 */
#pragma once

#include "base/map.h"
#include "logs/markup.h"
#include "space/mapping_table.h"

struct markup_module {
    uint64_t id;
    char *name, *build_id;
};

struct markup_layout {
    struct {
        struct markup_module *items;
        size_t count, capacity;
    } modules;
    struct number_map by_id;       /* a position in `modules`, plus one */
    struct mapping_table mappings; /* `offset` is the vaddr, and `tag` the module's position */
};

void markup_layout_deinit(struct markup_layout *layout);

/* Obeys a parsed {{{module}}} or {{{mmap}}}, and returns its module. It fails as markup_parse(). */
const struct markup_module *markup_declare(struct markup_layout *layout,
                                           struct markup_element *element, struct error *error);
