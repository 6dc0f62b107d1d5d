#include "debuginfo/tail_sites.h"

#include "base/limits.h"
#include "base/sort.h"
#include "debuginfo/call_sites.h"

#define SEVERAL_COPIES UINT64_MAX

static void add(struct scope_walker *walker, struct unit_tail_call call, Dwarf_Attribute origin)
{
    *ARRAY_PUSH(&walker->unit->tail_calls) = call;
    *ARRAY_PUSH(&walker->tail_call_origins) = origin;
}

void tail_sites_add_function(struct scope_walker *walker, uint32_t function, struct entry *entry,
                             uint64_t start)
{
    Dwarf_Die origin;

    if (!entry->lists_tail_calls)
        add(walker, (struct unit_tail_call){function}, (Dwarf_Attribute){0});

    if (attribute_target(&entry->origin, &origin)) {
        uint64_t key = (uintptr_t)origin.addr;
        bool is_first = number_map_get(&walker->copies_by_origin, key) == 0;

        number_map_put(&walker->copies_by_origin, key, is_first && start ? start : SEVERAL_COPIES);
    }
}

void tail_sites_add_call(struct scope_walker *walker, uint32_t function, Dwarf_Die *die)
{
    struct call_site site;

    if (!function || !skimmer_may_be_tail_call(walker->entries->skimmer, die) ||
        (call_site_read(die, &site) && !site.is_tail_call))
        return;

    uint64_t vaddr = site.vaddr ? site.vaddr + walker->claim->code->shift : 0;

    add(walker, (struct unit_tail_call){function, vaddr}, site.origin);
}

/* The entry may be the code itself, the abstract form of code in this unit, or a declaration. */
static void find_target(struct scope_walker *walker, Dwarf_Die *die, struct unit_tail_call *call)
{
    const struct live_code *code = walker->claim->code;
    struct entry entry;
    bool is_linkage_name;

    if (!entry_read_in(walker->entries, die, &entry))
        return;

    uint64_t start = function_entry_vaddr(walker->entries, die, &entry);

    if (!start)
        start = number_map_get(&walker->copies_by_origin, (uintptr_t)die->addr);
    if (start && start != SEVERAL_COPIES && live_code_holds(code, start, start + 1)) {
        call->target = start + code->shift;
        return;
    }

    struct text name = entry_function_name(walker->entries, &entry, &is_linkage_name);

    if (name.data && name.size <= LIMIT_NAME_LENGTH)
        call->target_name = unit_add_text(&walker->unit->names, name);
}

void tail_sites_finish(struct scope_walker *walker)
{
    struct unit *unit = walker->unit;
    Dwarf_Die origin;

    for (size_t i = 0; i < unit->tail_calls.count; i++) {
        if (attribute_target(&walker->tail_call_origins.items[i], &origin))
            find_target(walker, &origin, &unit->tail_calls.items[i]);
    }
    sort_by_key(unit->tail_calls.items, unit->tail_calls.count, sizeof *unit->tail_calls.items);
}
