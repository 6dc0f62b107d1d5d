#include "kernel/sites.h"

#include <stdlib.h>

#include "base/short_name.h"
#include "kernel/answers.h"
#include "sites/name_match.h"

/* The kernel itself, or a module. A listing knows only the entries of its functions. */
struct object_sites {
    struct kernel_object object;
    struct site_list list;
};

struct site_search {
    struct kernel *kernel;
    const struct kernel_site_visitor *visitor;
    struct site_spec spec;
    struct {
        struct object_sites *items;
        size_t count, capacity;
    } objects;

    /* The site that is being answered. */
    const struct object_sites *sites;
    const struct site *site;
    struct error failure;
};

static void site_search_deinit(struct site_search *search)
{
    for (size_t i = 0; i < search->objects.count; i++)
        site_list_deinit(&search->objects.items[i].list);
    free(search->objects.items);
}

/* Takes " [MODULE]" off the end, or the "MODULE:" of a kprobe off the front. */
static struct text take_module(struct text *text)
{
    size_t bracket = text_find(*text, " [");
    struct text rest = text_skip(*text, bracket + strlen(" ["));
    struct text name = text_take_field(&rest, ']');

    if (text_ends_with(*text, "]") && !rest.size && kernel_module_name_is_valid(name)) {
        *text = text_trim(text_head(*text, bracket));
        return name;
    }

    struct site_spec spec;
    struct error ignored;

    rest = *text;
    name = text_take_field(&rest, ':');
    if (!rest.size || rest.data[0] == ':' || !kernel_module_name_is_valid(name) ||
        !site_spec_parse(*text, &spec, &ignored) || spec.form != SPEC_FUNCTION)
        return (struct text){0};

    *text = rest;
    return name;
}

/* A site's `scope` is then the symbol's position in the table. */
static void find_in_table(const struct site_search *search, struct object_sites *sites)
{
    const struct kernel_module *module = sites->object.module;
    const struct kallsyms *table =
        module && module->is_another_build ? NULL : listing_of(sites->object.binary)->table;
    struct text owner = text_of(module ? module->name : NULL);
    struct site_list *list = &sites->list;
    CLEANUP(name_matcher_deinit) struct name_matcher matcher;

    name_matcher_init(&matcher, search->spec.name);

    enum match_rule rule = matcher.is_glob ? MATCH_GLOB : MATCH_NAME;

    for (size_t i = 0; table && search->spec.form == SPEC_FUNCTION && i < table->count; i++) {
        const struct ksym *symbol = &table->items[i];
        struct text function;

        if (!symbol->is_code || !text_equal(text_of(symbol->module), owner))
            continue;

        enum site_kind kind = site_kind_of_symbol(symbol->name, false, &function);

        if (kind != SITE_IS_NONE &&
            (text_equal(symbol->name, matcher.name) ||
             name_matches(&matcher, rule, function, demangle_short(function)) == MATCHES))
            *ARRAY_PUSH(list) =
                (struct site){symbol->address, kind, kind != SITE_IS_PART, (uint32_t)i};
    }

    list->distance = list->count ? rule : UINT32_MAX;
    if (search->spec.form == SPEC_LINE || list->count)
        kernel_explain_no_lines(search->kernel, owner.data, &list->remark);
    else
        error_set(&list->remark, 0, "no such symbol");
    if (search->spec.form == SPEC_FUNCTION)
        error_prefix(&list->remark, "inlined copies cannot be found");
}

static bool find_in_object(struct site_search *search, struct kernel_module *module,
                           struct error *error)
{
    struct object_sites *sites = ARRAY_PUSH(&search->objects);

    *sites = (struct object_sites){kernel_object(search->kernel, module)};

    struct module *binary = sites->object.binary;

    if (listing_of(binary)) {
        find_in_table(search, sites);
        return true;
    }
    if (!sites_find(binary, &search->spec, &sites->list, error))
        return false;

    if (search->spec.form == SPEC_FUNCTION && sites->list.count && sites_shortfall(binary))
        error_set(&sites->list.remark, 0, "%s: %s", module_path(binary), sites_shortfall(binary));
    return true;
}

/* The answer is that of an address, and has the frames of whatever code lies there. */
static void visit_answer(void *context, const struct kernel_answer *answer)
{
    struct site_search *search = context;
    struct module *binary = search->sites->object.binary;
    struct resolution *resolution = answer->resolution;
    struct index_symbol symbol = resolution->symbol;

    if (!listing_of(binary) && search->site->scope) {
        if (!site_resolve(binary, search->site, resolution, &search->failure))
            return;
        resolution->symbol = symbol;
    } else if (resolution->frame_count > 1) {
        resolution->frames[0] = resolution->frames[resolution->frame_count - 1];
        resolution->frame_count = 1;
    }
    search->visitor->visit(search->visitor->context, search->site, answer);
}

static bool answer_sites(struct site_search *search, const struct object_sites *sites,
                         struct error *error)
{
    AUTO_RESOLUTION struct resolution resolution = {0};
    struct kernel_query query = {.has_offset = true};
    struct kernel_visitor visitor = {visit_answer, search};
    struct lookup lookup = {search->kernel, &query, &visitor, .resolution = &resolution};
    const struct listing *listing = listing_of(sites->object.binary);

    search->sites = sites;

    for (size_t i = 0; i < sites->list.count; i++) {
        const struct site *site = search->site = &sites->list.items[i];
        struct kernel_symbol named =
            kernel_symbol_of_row(listing ? &listing->table->items[site->scope] : NULL, 0);

        if (!answer_place(&lookup, sites->object, listing ? &named : NULL, site->vaddr, false,
                          error))
            return false;
    }
    return !search->failure.message[0] || FAIL(error, "%s", search->failure.message);
}

/* Those that fit best are answered: a line moves on only when no object has code for it. */
static bool answer_best(struct site_search *search, struct error *error)
{
    const struct site_list *best = &search->objects.items[0].list;

    for (size_t i = 1; i < search->objects.count; i++) {
        const struct site_list *list = &search->objects.items[i].list;

        if ((list->count && !best->count) ||
            (!list->count == !best->count && list->distance < best->distance))
            best = list;
    }

    struct error remark = best->remark;

    for (size_t i = 0; i < search->objects.count; i++) {
        const struct object_sites *sites = &search->objects.items[i];

        if (sites->list.distance == best->distance && !answer_sites(search, sites, error))
            return false;
        if (sites->list.count && sites->list.distance == best->distance && !remark.message[0])
            remark = sites->list.remark;
    }

    *error = remark;
    return best->count > 0;
}

bool kernel_find_sites(struct kernel *kernel, struct text text,
                       const struct kernel_site_visitor *visitor, struct error *error)
{
    CLEANUP(site_search_deinit) struct site_search search = {kernel, visitor};
    struct text module = take_module(&text);

    if (!site_spec_parse(text, &search.spec, error))
        return false;
    if (search.spec.form == SPEC_USDT)
        return FAIL(error, "a kernel has no USDT probes");

    kernel_refresh(kernel);

    const struct loaded_modules *loaded = module.data ? NULL : kernel_loaded_modules(kernel);
    bool is_read =
        find_in_object(&search, kernel_module_asked(kernel, module, (struct text){0}), error);

    for (size_t i = 0; is_read && loaded && i < loaded->count; i++)
        is_read = find_in_object(&search, kernel_module(kernel, loaded->items[i].name), error);
    return is_read && answer_best(&search, error);
}
