/* The sites of the functions that a name or a glob stands for. */
#include "base/demangle.h"
#include "sites/name_match.h"
#include "sites/table.h"

struct function_search {
    const struct site_tables *tables;
    struct name_matcher *matcher;
    struct site_list *list;

    struct text first_match, ifunc, thunk;
    struct text near_miss; /* it ends in the same word */
};

static bool add_sites(struct function_search *search, uint32_t stored, struct text brief,
                      enum name_match match)
{
    struct site_list *list = search->list;
    size_t kept = list->count;

    if (!site_table_collect(&search->tables->entries, stored, list))
        return false;

    for (size_t i = kept; i < list->count; i++) {
        if (list->items[i].kind == SITE_IS_RESOLVER)
            search->ifunc = brief;
        else if (match == MATCHES || list->items[i].kind == SITE_IS_INLINED)
            list->items[kept++] = list->items[i];
    }

    list->count = kept;
    if (!search->first_match.data)
        search->first_match = brief;
    return true;
}

static bool is_thunk_to(struct name_matcher *matcher, enum match_rule rule, struct text brief)
{
    struct text target = text_skip(brief, text_find(brief, " thunk to "));

    return text_take_prefix(&target, " thunk to ") && name_matches(matcher, rule, target, target);
}

static bool search_by_rule(struct function_search *search, enum match_rule rule)
{
    const struct site_tables *tables = search->tables;
    struct row_range range = {0, search->matcher->is_glob ? tables->names.row_count : 0};

    if (rule != MATCH_GLOB && !site_table_rows(&tables->names, search->matcher->key, &range))
        return false;

    for (size_t row = range.first; row < range.end; row++) {
        struct stored_name name = {0};
        struct text stored;
        struct text brief;

        if (!packed_get(&tables->names, row, &name) ||
            !image_string(tables->image, name.stored, &stored) ||
            !image_string(tables->image, name.brief, &brief))
            return false;

        enum name_match match = name_matches(search->matcher, rule, stored, brief);

        if (rule == MATCH_NAME && !search->near_miss.data)
            search->near_miss = stored;
        if (!match && rule != MATCH_GLOB && is_thunk_to(search->matcher, rule, brief))
            search->thunk = brief;
        if (match && !add_sites(search, name.stored, brief, match))
            return false;
    }
    return true;
}

bool find_function_sites(const struct site_tables *tables, struct text name, struct site_list *list)
{
    CLEANUP(name_matcher_deinit) struct name_matcher matcher;
    struct function_search search = {tables, &matcher, list};
    enum match_rule rule = MATCH_NAME;

    name_matcher_init(&matcher, name);

    for (; rule < MATCH_RULE_COUNT; rule++) {
        if (!search_by_rule(&search, rule))
            return false;
        if (list->count || search.ifunc.data)
            break;
    }

    list->distance = rule;
    if (search.ifunc.data)
        error_set(&list->remark, 0,
                  "%.*s is an IFUNC, whose code is chosen at run time; '*%.*s_*' may find that",
                  TEXT_ARGS(search.ifunc), TEXT_ARGS(search.ifunc));
    else if (search.thunk.data && list->count)
        error_set(&list->remark, 0, "gcc may also have copied it, unmarked, into '%.*s'",
                  TEXT_ARGS(search.thunk));
    else if (rule == MATCH_IN_ANY_SCOPE)
        error_set(&list->remark, 0, "taken to be in any scope, as in %.*s",
                  TEXT_ARGS(search.first_match));
    else if (list->count == 0 && search.near_miss.data && !matcher.is_glob)
        error_set(&list->remark, 0, "no such function; a near name is %.*s",
                  TEXT_ARGS(demangle(search.near_miss)));
    else if (list->count == 0)
        error_set(&list->remark, 0, "no such function");
    return true;
}
