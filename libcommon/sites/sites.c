#include "sites/sites.h"

#include <stdlib.h>

#include "base/sort.h"
#include "module/site_index.h"
#include "sites/table.h"

const char *site_kind_name(enum site_kind kind)
{
    static const char *const names[SITE_IS_NONE + 1] = {
        [SITE_IS_ENTRY] = "entry",     [SITE_IS_CLONE] = "clone", [SITE_IS_PART] = "clone",
        [SITE_IS_INLINED] = "inlined", [SITE_IS_LINE] = "line",   [SITE_IS_USDT] = "usdt",
    };

    return names[kind];
}

void site_list_deinit(struct site_list *list)
{
    free(list->items);
    arena_deinit(&list->texts);
    *list = (struct site_list){0};
}

/* Takes ":NUMBER" off the end. */
static bool take_last_number(struct text *text, uint64_t *number)
{
    const char *colon = text->size ? memrchr(text->data, ':', text->size) : NULL;
    size_t length = colon ? (size_t)(colon - text->data) : 0;

    if (length == 0 || colon[-1] == ':' ||
        !text_parse_decimal(text_trim(text_skip(*text, length + 1)), number))
        return false;

    *text = text_trim(text_head(*text, length));
    return true;
}

bool site_spec_parse(struct text text, struct site_spec *spec, struct error *error)
{
    uint64_t line;

    *spec = (struct site_spec){SPEC_FUNCTION, text};

    if (text.size == 0 || memchr(text.data, '\0', text.size))
        return FAIL(error, "not a name, FILE:LINE or usdt:PROVIDER:NAME");

    if (!text_starts_with(text, "usdt::") && text_take_prefix(&spec->name, "usdt:")) {
        spec->form = SPEC_USDT;
        spec->provider = text_take_field(&spec->name, ':');
        return spec->name.size || FAIL(error, "a probe is named as usdt:PROVIDER:NAME");
    }

    if (!take_last_number(&spec->name, &line))
        return true;

    /* That was a column, as compilers print one. */
    take_last_number(&spec->name, &line);
    spec->form = SPEC_LINE;
    spec->line = (uint32_t)line;
    return (line && line <= UINT32_MAX) || FAIL(error, "there is no such line number");
}

static void add_symbol(struct site_list *list, const struct index_symbol *symbol)
{
    struct text function;
    enum site_kind kind = site_kind_of_symbol(symbol->name, false, &function);

    if (symbol->type == SYMBOL_FUNCTION && kind != SITE_IS_NONE)
        *ARRAY_PUSH(list) = (struct site){symbol->vaddr, kind};
    else if (kind == SITE_IS_NONE)
        error_set(&list->remark, 0, "a part of a function, with no entry");
}

/* One clone or one version is named by its symbol, as in "f.isra.0" or "f@V2". */
static bool find_one_symbol(struct module *module, struct text name, struct site_list *list,
                            struct error *error)
{
    CLEANUP(symbol_matches_deinit) struct symbol_matches matches = {0};
    struct text function;

    site_kind_of_symbol(name, false, &function);
    if (function.size == name.size && !text_contains(name, "@") && !text_ends_with(name, "]"))
        return true;
    if (!module_find_symbols(module, name, &matches, error))
        return false;

    for (size_t i = 0; i < matches.count; i++)
        add_symbol(list, &matches.items[i]);
    if (list->count) {
        list->distance = 0;
        list->remark.message[0] = '\0';
    }
    return true;
}

static bool find_in_index(const struct index *index, const struct site_spec *spec,
                          struct site_list *list)
{
    struct site_tables tables;

    return site_tables_open(&tables, index) &&
           (spec->form == SPEC_LINE ? find_line_sites(&tables, spec->name, spec->line, list)
                                    : find_function_sites(&tables, spec->name, list)) &&
           index_is_intact(index);
}

/* Fills in the functions, and where each was called. */
static bool read_scopes(const struct index *index, uint32_t scope, struct resolution *resolution,
                        size_t *count)
{
    struct unit_scope row = {0};
    struct site_tables tables;

    if (!site_tables_open(&tables, index))
        return false;

    for (*count = 0; *count < LIMIT_NESTING; scope -= row.parent) {
        struct frame frame = {.line = row.call_line, .column = row.call_column};

        if (!image_string(tables.image, row.call_file, &frame.source) ||
            !packed_get(&tables.scopes, (size_t)scope - 1, &row) ||
            !image_string(tables.image, row.name, &frame.function))
            return false;

        if (resolution)
            *resolution_add_frame(resolution) = frame;
        ++*count;
        if (row.parent == 0)
            break;
    }
    return index_is_intact(index);
}

/* So that resolving them meets no damage. */
static bool scopes_are_sound(const struct index *index, const struct site_list *list)
{
    size_t count;

    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].scope && !read_scopes(index, list->items[i].scope, NULL, &count))
            return false;
    return true;
}

static bool find_in_module(struct module *module, const struct site_spec *spec,
                           struct site_list *list, struct error *error)
{
    for (int tries = 0; tries < 2; tries++) {
        const struct index *index = module_site_index(module, tries > 0, error);

        if (!index)
            return false;
        if (find_in_index(index, spec, list) && scopes_are_sound(index, list))
            return list->count || spec->form == SPEC_LINE ||
                   find_one_symbol(module, spec->name, list, error);
        site_list_deinit(list);
    }
    return FAIL(error, "%s: its site index is inconsistent; please report this",
                module_path(module));
}

/* Of inlined calls that start together, the outermost stands for all, whichever was found first. */
static bool tells_more(const struct site *site, const struct site *other)
{
    if (site->kind == other->kind)
        return site->scope < other->scope;
    return site_is_clone(site->kind) || (site->kind < other->kind && !site_is_clone(other->kind));
}

/* Aliases, and a symbol and its debug entry, are one copy. Two inlined calls are two. */
static void merge_sites(struct site_list *list)
{
    size_t kept = 0;

    sort_by_key(list->items, list->count, sizeof *list->items);

    for (size_t start = 0, end = 0; start < list->count; start = end) {
        struct site best = list->items[start];
        unsigned copies = 0;

        for (; end < list->count && list->items[end].vaddr == best.vaddr; end++) {
            const struct site *site = &list->items[end];

            copies += site->kind >= SITE_IS_INLINED;
            if (tells_more(site, &best))
                best = *site;
        }

        best.copies = copies + (best.kind <= SITE_IS_CLONE);
        list->items[kept++] = best;
    }
    list->count = kept;
}

bool sites_find(struct module *module, const struct site_spec *spec, struct site_list *list,
                struct error *error)
{
    if (!(spec->form == SPEC_USDT ? find_probe_sites : find_in_module)(module, spec, list, error))
        return false;

    if (spec->form == SPEC_USDT)
        sort_by_key(list->items, list->count, sizeof *list->items);
    else
        merge_sites(list);
    return true;
}

static bool use_own_frames(struct module *module, const struct site *site,
                           struct resolution *resolution, struct error *error)
{
    const struct index *index = module_site_index(module, false, error);
    struct frame written = site->written;
    size_t depth;

    if (!index)
        return false;

    bool is_sound = read_scopes(index, site->scope, NULL, &depth);

    /* Where no marker says, it starts with the line of its first instruction. */
    if (is_sound && !written.source.data && depth <= resolution->frame_count)
        written = resolution->frames[resolution->frame_count - depth];

    resolution->frame_count = 0;
    if (!is_sound || !read_scopes(index, site->scope, resolution, &(size_t){0}))
        return FAIL(error, "%s: its site index changed while it was in use", module_path(module));

    written.function = resolution->frames[0].function;
    resolution->frames[0] = written;
    return true;
}

bool site_resolve(struct module *module, const struct site *site, struct resolution *resolution,
                  struct error *error)
{
    if (!module_symbolize(module, site->vaddr, resolution, error))
        return false;
    if (site->scope)
        return use_own_frames(module, site, resolution, error);

    if (site->kind != SITE_IS_USDT && resolution->frame_count > 1) {
        resolution->frames[0] = resolution->frames[resolution->frame_count - 1];
        resolution->frame_count = 1;
    }
    return true;
}

const char *sites_shortfall(struct module *module)
{
    struct error ignored;
    const struct index *index = module_site_index(module, false, &ignored);

    if (!index || index_has(index, INDEX_COMPLETE))
        return NULL;
    return index_has(index, INDEX_HAS_LINES)
               ? "some of its debug information is missing, and so may be some inlined copies"
               : "no debug information was found, so any inlined copies are missing";
}
