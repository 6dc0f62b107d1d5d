/* Finding a module's symbols by a name as people write it. */
#include <stdlib.h>

#include "base/short_name.h"
#include "base/spellings.h"
#include "module/state.h"

struct name_link {
    size_t symbol;
    size_t next; /* a position in `links`, plus one */
};

static void add_link(struct spellings *spellings, struct text spelling, size_t symbol)
{
    uint64_t *last = text_map_insert(&spellings->last_link, spelling);

    *ARRAY_PUSH(&spellings->links) = (struct name_link){symbol, *last};
    *last = spellings->links.count;
}

static size_t short_spelling(struct text stored, struct buffer *scratch, struct text *spellings)
{
    spellings[0] = demangle_short_into(stored, scratch);
    return !text_equal(spellings[0], stored);
}

static bool spell_all(struct module *module, struct spellings *spellings, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    struct text found[MOST_SPELLINGS];
    struct index_symbol symbol;

    /* Backwards, since each link goes to the front of its list. */
    for (size_t i = module_symbol_count(module); i-- > 0;) {
        if (!module_symbol(module, i, &symbol, error))
            return false;

        for (size_t j = spellings->spell(symbol.name, &scratch, found); j-- > 0;)
            add_link(spellings, found[j], i);
    }

    spellings->are_made = true;
    return true;
}

static struct spellings *spellings_by(struct module *module, symbol_speller *spell)
{
    struct spellings **place = &module->spellings;

    while (*place && (*place)->spell != spell)
        place = &(*place)->next;

    if (!*place) {
        *place = must_calloc(1, sizeof **place);
        (*place)->spell = spell;
    }
    return *place;
}

bool module_symbol_spelled(struct module *module, symbol_speller *spell, struct text spelling,
                           size_t *position, struct index_symbol *symbol, struct error *error)
{
    struct spellings *spellings = spellings_by(module, spell);

    if (!spellings->are_made && !spell_all(module, spellings, error))
        return false;

    const uint64_t *first = *position ? NULL : text_map_find(&spellings->last_link, spelling);

    *symbol = (struct index_symbol){0};
    *position = *position ? spellings->links.items[*position - 1].next : first ? *first : 0;
    return !*position ||
           module_symbol(module, spellings->links.items[*position - 1].symbol, symbol, error);
}

static bool find_spelled(struct module *module, symbol_speller *spell, struct text name,
                         struct symbol_matches *matches, struct error *error)
{
    struct index_symbol symbol;

    for (size_t at = 0; module_symbol_spelled(module, spell, name, &at, &symbol, error);) {
        if (!symbol.name.data)
            return true;
        *ARRAY_PUSH(matches) = symbol;
    }
    return false;
}

/* An unknown `version` matches every one. */
static bool find_stored(struct module *module, struct text name, struct text version,
                        struct symbol_matches *matches, struct error *error)
{
    struct index_symbol symbol;

    for (size_t i = 0; module_symbol_named(module, name, i, &symbol, error); i++) {
        if (!symbol.name.data)
            return true;
        if (!version.data || text_equal(version, symbol.version))
            *ARRAY_PUSH(matches) = symbol;
    }
    return false;
}

void symbol_matches_deinit(struct symbol_matches *matches)
{
    free(matches->items);
}

bool module_find_symbols(struct module *module, struct text name, struct symbol_matches *matches,
                         struct error *error)
{
    struct text version = name;
    struct text unversioned = text_take_field(&version, '@');

    text_take_prefix(&version, "@");

    if (!find_stored(module, name, (struct text){0}, matches, error))
        return false;
    if (!matches->count && version.size &&
        !find_stored(module, unversioned, version, matches, error))
        return false;
    return matches->count || find_spelled(module, name_spellings, name, matches, error);
}

bool module_find_symbols_loosely(struct module *module, struct text name,
                                 struct symbol_matches *matches, struct error *error)
{
    return module_find_symbols(module, name, matches, error) &&
           (matches->count || find_spelled(module, short_spelling, name, matches, error));
}
