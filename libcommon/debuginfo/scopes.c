#include "debuginfo/scopes.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/sort.h"
#include "debuginfo/tail_sites.h"
#include "debuginfo/whole_name.h"

/* Where an entry stands. */
struct context {
    uint32_t scope;    /* the function or inlined call around it, if that has code */
    uint32_t function; /* the outermost of those */
    unsigned depth;
    bool in_function;
};

void scope_walker_deinit(struct scope_walker *walker)
{
    free(walker->innermost.items);
    free(walker->scope_entries.items);
    free(walker->ranges.items);
    free(walker->functions.items);
    number_map_deinit(&walker->names_by_origin);
    parent_finder_deinit(&walker->parents);
    buffer_deinit(&walker->qualified);
    number_map_deinit(&walker->functions_by_start);
    number_map_deinit(&walker->copies_by_origin);
    free(walker->tail_call_origins.items);
    *walker = (struct scope_walker){0};
}

bool unit_claims(const struct unit_claim *claim, uint64_t start, uint64_t end)
{
    uint64_t shift = claim->code->shift;

    return live_code_holds(claim->code, start, end) &&
           steps_touch(claim->owners, start + shift, end + shift, claim->owner);
}

Dwarf_Die *scope_walker_function_at(const struct scope_walker *walker, uint64_t vaddr)
{
    uint64_t number = number_map_get(&walker->functions_by_start, vaddr);

    return number ? &walker->functions.items[number - 1].die : NULL;
}

static void keep_scopes(struct scope_walker *walker, size_t count)
{
    walker->unit->scopes.count = count;
    walker->scope_entries.count = MIN_OF(walker->scope_entries.count, count);

    /* Those of a function that was nested in what is dropped. */
    for (size_t *calls = &walker->unit->tail_calls.count;
         *calls && walker->unit->tail_calls.items[*calls - 1].function > count;)
        walker->tail_call_origins.count = --*calls;
}

/* Makes the ranges from `first` on belong to a new scope, and returns its number. */
static uint32_t add_scope(struct scope_walker *walker, struct unit_scope scope,
                          const Dwarf_Die *die, size_t first, unsigned depth)
{
    if (walker->keeps_entries)
        *ARRAY_PUSH(&walker->scope_entries) = *die;
    *ARRAY_PUSH(&walker->unit->scopes) = scope;

    uint32_t number = (uint32_t)walker->unit->scopes.count;

    for (size_t i = first; i < walker->ranges.count; i++) {
        walker->ranges.items[i].value = number;
        walker->ranges.items[i].priority = (uint64_t)depth << 32 | number;
    }
    return number;
}

static uint32_t add_name(struct scope_walker *walker, struct text name)
{
    if (name.size > LIMIT_NAME_LENGTH) {
        walker->name_too_long = true;
        return 0;
    }
    return name.data ? unit_add_text(&walker->unit->names, name) : 0;
}

/*
 * gcc gives no linkage name to a function that is local to its unit, and an inlined one has no
 * symbol either. An external one without it is extern "C", whatever namespace it stands in.
 */
static uint64_t add_inlined_name(struct scope_walker *walker, Dwarf_Die *die,
                                 const struct entry *entry)
{
    bool is_linkage_name;
    struct text name = entry_function_name(walker->entries, entry, &is_linkage_name);
    struct buffer *qualified = &walker->qualified;

    qualified->size = 0;
    if (walker->is_cplusplus && !is_linkage_name && name.size &&
        !die_inherited(die, DW_AT_external, &(Dwarf_Attribute){0}))
        add_qualifiers(&walker->parents, die, qualified);

    uint64_t qualifier_size = qualified->size;

    if (!qualifier_size || qualifier_size + name.size > LIMIT_NAME_LENGTH)
        return add_name(walker, name);

    buffer_add_text(qualified, name);
    return qualifier_size << 32 |
           add_name(walker, arena_copy(&walker->unit->storage, buffer_text(qualified)));
}

/* One function is inlined many times, so its name is looked up once. */
static void name_inlined_call(struct scope_walker *walker, Dwarf_Die *die, struct entry *entry,
                              struct unit_scope *scope)
{
    Dwarf_Die origin;
    uintptr_t key =
        (uintptr_t)(attribute_target(&entry->origin, &origin) ? origin.addr : die->addr);
    uint64_t known = number_map_get(&walker->names_by_origin, key);

    if (!known) {
        known = 1 + add_inlined_name(walker, die, entry);
        number_map_put(&walker->names_by_origin, key, known);
    }

    scope->name = (uint32_t)(known - 1);
    scope->qualifier_size = (uint32_t)((known - 1) >> 32);
}

static struct text symbol_starting_at(const struct scope_walker *walker, uint64_t start)
{
    const struct live_code *code = walker->claim->code;
    const struct symbol *symbol = symbol_set_at(code->symbols, start + code->shift);

    return symbol && symbol->vaddr == start + code->shift ? symbol->name : (struct text){0};
}

static struct text function_name(const struct scope_walker *walker, const struct entry *entry,
                                 uint64_t start)
{
    const struct live_code *code = walker->claim->code;
    bool is_linkage_name;
    struct text name = entry_function_name(walker->entries, entry, &is_linkage_name);

    /* Strict DWARF 2 has no ranges, so gcc gives a function's cold part an entry of its own. */
    text_take_prefix(&name, "__second_sect_of_");

    return is_linkage_name ? name : whole_function_name(code->symbols, start + code->shift, name);
}

/*
 * Aliases and folded functions share their code. One is kept, with all that is inlined into it: the
 * one that the symbol table names, or else the first.
 */
static bool wins_its_code(struct scope_walker *walker, uint64_t start, struct text name)
{
    uint64_t rival = number_map_get(&walker->functions_by_start, start);

    if (!rival)
        return true;
    if (!name.data || !text_equal(name, symbol_starting_at(walker, start)))
        return false;

    const struct walked_function *loser = &walker->functions.items[rival - 1];

    for (size_t i = loser->first_range; i < loser->end_range; i++)
        walker->ranges.items[i].end = walker->ranges.items[i].start;
    return true;
}

static void keep_claimed_ranges(struct scope_walker *walker, size_t first)
{
    struct range_list *ranges = &walker->ranges;
    size_t kept = first;

    for (size_t i = first; i < ranges->count; i++) {
        if (unit_claims(walker->claim, ranges->items[i].start, ranges->items[i].end))
            ranges->items[kept++] = ranges->items[i];
    }
    ranges->count = kept;
}

static bool walk_children(struct scope_walker *walker, Dwarf_Die *parent, struct context context,
                          const uint8_t **after);

static bool visit_function(struct scope_walker *walker, Dwarf_Die *die, struct context context,
                           const uint8_t **after)
{
    struct range_list *ranges = &walker->ranges;
    size_t first = ranges->count;
    struct entry entry;

    if (!entry_read_in(walker->entries, die, &entry) ||
        !entry_add_ranges(walker->entries, die, &entry, ranges))
        return false;
    if (entry.is_declaration && first == ranges->count && !walker->into_all_types)
        return true;

    keep_claimed_ranges(walker, first);
    context.scope = context.function = 0;
    context.in_function = true;

    uint64_t start = first < ranges->count ? ranges->items[first].start : 0;
    struct text name = first < ranges->count ? function_name(walker, &entry, start) : text_of(NULL);

    /* One without code may still hold a lambda or a nested function that has some. */
    if (first == ranges->count || !wins_its_code(walker, start, name)) {
        ranges->count = first;
        return walk_children(walker, die, context, after);
    }

    size_t position = walker->functions.count;

    *ARRAY_PUSH(&walker->functions) = (struct walked_function){*die, first, first};
    for (size_t i = first; i < ranges->count; i++)
        number_map_put(&walker->functions_by_start, ranges->items[i].start, position + 1);

    context.scope = add_scope(walker, (struct unit_scope){.name = add_name(walker, name)}, die,
                              first, context.depth);
    context.function = context.scope;
    tail_sites_add_function(walker, context.function, &entry, start);

    bool walked = walk_children(walker, die, context, after);

    walker->functions.items[position].end_range = ranges->count;
    return walked;
}

static bool visit_inlined_call(struct scope_walker *walker, Dwarf_Die *die, struct context context,
                               const uint8_t **after)
{
    size_t first = walker->ranges.count;
    struct entry entry;

    if (!context.scope)
        return true;
    if (!entry_read_in(walker->entries, die, &entry) ||
        !entry_add_ranges(walker->entries, die, &entry, &walker->ranges))
        return false;

    struct unit_scope scope = {
        .parent = context.scope,
        .call_file = entry.call_file.code ? (uint32_t)attribute_number(&entry.call_file) + 1 : 0,
        .call_line = (uint32_t)attribute_number(&entry.call_line),
        .call_column = (uint32_t)attribute_number(&entry.call_column),
    };

    context.scope = add_scope(walker, scope, die, first, context.depth);

    /* Strict DWARF 2 gives a call only its first range, which may be empty and yet hold others. */
    bool walked = walk_children(walker, die, context, after);

    /* A call that left no code is still a site, and copies.c names those. */
    if (walker->unit->wants_sites)
        return walked;

    if (first == walker->ranges.count)
        keep_scopes(walker, context.scope - 1);
    else
        name_inlined_call(walker, die, &entry, &walker->unit->scopes.items[context.scope - 1]);
    return walked;
}

/* Sets *after to the byte that follows the entry's children, if it went through them. */
static bool visit(struct scope_walker *walker, Dwarf_Die *die, struct context context,
                  const uint8_t **after)
{
    switch (skimmer_tag(walker->entries->skimmer, die)) {
    case DW_TAG_subprogram:
        return visit_function(walker, die, context, after);
    case DW_TAG_inlined_subroutine:
        return visit_inlined_call(walker, die, context, after);
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_with_stmt:
    case DW_TAG_namespace:
    case DW_TAG_module:
        return walk_children(walker, die, context, after);
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_interface_type:
    case DW_TAG_enumeration_type:
        return !(walker->into_all_types || context.in_function) ||
               walk_children(walker, die, context, after);
    case DW_TAG_call_site:
    case DW_TAG_GNU_call_site:
        tail_sites_add_call(walker, context.function, die);
        return true;
    case DW_TAG_invalid:
        return false;
    default:
        if (walker->unit->wants_sites && context.scope && !walker->has_views)
            walker->has_views = dwarf_hasattr(die, DW_AT_GNU_locviews);
        return true;
    }
}

static bool walk_children(struct scope_walker *walker, Dwarf_Die *parent, struct context context,
                          const uint8_t **after)
{
    const uint8_t *end = walker->entries->end;
    Dwarf_Die die;
    int status = skimmer_child(walker->entries->skimmer, parent, &die);

    if (status != 0)
        return status > 0;

    walker->too_deep = ++context.depth > LIMIT_NESTING;

    while (!walker->too_deep) {
        const uint8_t *next = NULL;

        if (!visit(walker, &die, context, &next))
            return false;

        if (!next && !(next = entry_skip(walker->entries, &die)))
            return false;

        if (next >= end || *next == 0) {
            *after = next >= end ? end : next + 1;
            return true;
        }
        die = (Dwarf_Die){.addr = (void *)next, .cu = die.cu};
    }
    return false;
}

static void forget_walk(struct scope_walker *walker)
{
    walker->unit->scopes.count = walker->unit->names.count = walker->scope_entries.count = 0;
    walker->ranges.count = walker->functions.count = walker->innermost.count = 0;
    walker->unit->tail_calls.count = walker->tail_call_origins.count = 0;
    number_map_clear(&walker->copies_by_origin);
    number_map_clear(&walker->names_by_origin);
    number_map_clear(&walker->functions_by_start);
}

static bool walk_unit(struct scope_walker *walker, bool into_all_types)
{
    Dwarf_Die root = walker->entries->root;
    const uint8_t *after = NULL;

    forget_walk(walker);
    walker->into_all_types = into_all_types;
    walker->too_deep = walker->name_too_long = walker->has_views = false;

    if (!walk_children(walker, &root, (struct context){0}, &after))
        return false;

    tail_sites_finish(walker);
    steps_from_ranges(&walker->innermost, &walker->ranges);
    return true;
}

/* True when a function symbol in the unit's code has no entry. Thunks never have one. */
static bool misses_a_function(const struct scope_walker *walker)
{
    const struct step_list *owners = walker->claim->owners;
    const struct live_code *code = walker->claim->code;
    const struct symbol_set *symbols = code->symbols;

    for (size_t i = 0; i + 1 < owners->count; i++) {
        if (owners->items[i].value != walker->claim->owner)
            continue;

        uint64_t start = owners->items[i].start;
        size_t at = count_keys_up_to(symbols->items, symbols->count, sizeof *symbols->items, start);

        if (at == 0 || symbols->items[--at].vaddr != start)
            return true;

        for (; at < symbols->count && symbols->items[at].vaddr < owners->items[i + 1].start; at++) {
            const struct symbol *symbol = &symbols->items[at];

            if (symbol_type_is_code(symbol->type) && !text_starts_with(symbol->name, "_ZT") &&
                !steps_value_at(&walker->innermost, symbol->vaddr - code->shift))
                return true;
        }
    }
    return false;
}

bool scope_walker_run(struct scope_walker *walker, const struct entry_unit *entries,
                      const struct unit_claim *claim, struct unit *unit, struct error *error)
{
    Dwarf_Die root = entries->root;
    uint64_t language = die_number(&root, DW_AT_language, 0);
    bool is_cplusplus = language_is_cplusplus(language);

    walker->entries = entries;
    walker->claim = claim;
    walker->unit = unit;
    walker->is_cplusplus = is_cplusplus;

    /* The last unit's entries may have been unmapped. */
    parent_finder_deinit(&walker->parents);
    walker->parents = (struct parent_finder){entries};

    /* Types are most of a unit. Those of C hold no code, and those of C++ seldom do. */
    bool walked = walk_unit(walker, !language_is_c(language) && !is_cplusplus);

    if (walked && is_cplusplus &&
        (!claim->code->symbols->has_static_table || misses_a_function(walker)))
        walked = walk_unit(walker, true);
    if (walked)
        return true;

    forget_walk(walker);
    if (walker->too_deep)
        return FAIL(error, "entries are nested deeper than the limit of %d", LIMIT_NESTING);
    return FAIL(error, "malformed entries");
}
