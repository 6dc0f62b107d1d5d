/*
 * Finds symbols by a name as people write it: as stored, as name@VERSION, or demangled, with or
 * without its parameters. One search serves one index. All zero is a new one.
 */
#pragma once

#include "base/map.h"
#include "index/index.h"

struct name_search {
    /* Made on first need: a list of symbols for each demangled spelling. */
    bool demangled_all;
    struct text_map last_link;
    struct {
        struct name_link *items;
        size_t count, capacity;
    } links;
};

void name_search_deinit(struct name_search *search);

typedef void name_visitor(void *context, const struct index_symbol *symbol);

/* Visits each match, in order of vaddr, and counts them. Having none is no error. */
bool name_search_run(struct name_search *search, struct index *index, struct text name,
                     name_visitor *visit, void *context, size_t *matches, struct error *error);
