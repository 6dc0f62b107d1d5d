/* The modules and mappings that a log's markup has declared. It owns them. All zero has none. */
#pragma once

#include "base/map.h"
#include "compat/markup_fields.h"

struct markup_module {
    uint64_t id;
    char *name, *build_id;
};

struct markup_mapping {
    uint64_t first, last; /* addresses */
    uint64_t vaddr;       /* of `first`, in the module */
    struct markup_module module;
    char mode[sizeof "rwx"];
};

struct markup_layout {
    struct {
        struct markup_module *items;
        size_t count, capacity;
    } modules;
    struct number_map module_numbers; /* from an ID to its place in `modules`, plus one */
    void *mappings;                   /* a tree of tsearch(3) */
};

void markup_layout_deinit(struct markup_layout *layout);

/* These obey {{{module}}} and {{{mmap}}}, or report a fault and return NULL. */
const struct markup_module *markup_add_module(struct markup_layout *layout,
                                              const struct element *element);
const struct markup_mapping *markup_add_mapping(struct markup_layout *layout,
                                                const struct element *element);

const struct markup_mapping *markup_mapping_at(const struct markup_layout *layout,
                                               uint64_t address);
