#include "index/name_search.h"

#include <stdlib.h>

#include "base/demangle.h"

struct name_link {
    size_t symbol;
    size_t next; /* a position in `links`, plus one */
};

void name_search_deinit(struct name_search *search)
{
    text_map_deinit(&search->last_link);
    free(search->links.items);
    *search = (struct name_search){0};
}

/* "ns::f(int) const" gives "ns::f". A clone or a stub keeps its suffix, and so is not shortened. */
static struct text without_parameters(struct text name)
{
    size_t depth = 0;

    if (text_ends_with(name, "]") || text_ends_with(name, "@plt"))
        return name;

    for (size_t at = name.size; at-- > 0 && (depth || name.data[at] != ':');) {
        depth += name.data[at] == ')';
        if (name.data[at] == '(' && depth && --depth == 0)
            return text_head(name, at);
    }
    return name;
}

static void add_link(struct name_search *search, struct text spelling, size_t symbol)
{
    uint64_t *last = text_map_insert(&search->last_link, spelling);

    *ARRAY_PUSH(&search->links) = (struct name_link){symbol, *last};
    *last = search->links.count;
}

static bool demangle_all(struct name_search *search, struct index *index, struct error *error)
{
    struct index_symbol symbol;

    /* Backwards, since each link goes to the front of its list. */
    for (size_t i = index_symbol_count(index); i-- > 0;) {
        if (!index_symbol(index, i, &symbol, error))
            return false;

        struct text whole = demangle(symbol.name);
        struct text bare = without_parameters(whole);

        if (!text_equal(whole, symbol.name))
            add_link(search, whole, i);
        if (bare.size < whole.size)
            add_link(search, bare, i);
    }

    search->demangled_all = true;
    return true;
}

/* An unknown `version` matches every one. */
static bool visit_stored(struct index *index, struct text name, struct text version,
                         name_visitor *visit, void *context, size_t *matches, struct error *error)
{
    struct index_symbol symbol;

    for (size_t i = 0; index_symbol_named(index, name, i, &symbol, error); i++) {
        if (!symbol.name.data)
            return true;

        if (!version.data || text_equal(version, symbol.version)) {
            visit(context, &symbol);
            ++*matches;
        }
    }
    return false;
}

bool name_search_run(struct name_search *search, struct index *index, struct text name,
                     name_visitor *visit, void *context, size_t *matches, struct error *error)
{
    struct text version = name;
    struct text unversioned = text_take_field(&version, '@');
    struct index_symbol symbol;

    *matches = 0;
    text_take_prefix(&version, "@");

    if (!visit_stored(index, name, (struct text){0}, visit, context, matches, error))
        return false;
    if (!*matches && version.size &&
        !visit_stored(index, unversioned, version, visit, context, matches, error))
        return false;
    if (*matches)
        return true;

    if (!search->demangled_all && !demangle_all(search, index, error))
        return false;

    const uint64_t *first = text_map_find(&search->last_link, name);

    for (size_t link = first ? *first : 0; link; link = search->links.items[link - 1].next) {
        if (!index_symbol(index, search->links.items[link - 1].symbol, &symbol, error))
            return false;

        visit(context, &symbol);
        ++*matches;
    }
    return true;
}
