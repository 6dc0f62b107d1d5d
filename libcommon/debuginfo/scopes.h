/*
 * Walks one unit's entries for its functions and inlined calls. libdw's own searches do not serve:
 * dwarf_addrdie needs a complete .debug_aranges, and dwarf_getscopes fails under gcc's LTO.
 *
 * A walker serves one thread, for one unit after another. All zero is a new one.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "debuginfo/entries.h"
#include "debuginfo/live_code.h"
#include "debuginfo/qualified_name.h"
#include "debuginfo/unit.h"

/* Which code is this unit's to describe. Vaddrs here are the DWARF's own. */
struct unit_claim {
    const struct live_code *code;
    const struct step_list *owners;
    uint32_t owner;
};

bool unit_claims(const struct unit_claim *claim, uint64_t start, uint64_t end);

struct walked_function {
    Dwarf_Die die;
    size_t first_range, end_range; /* its own and those of all that is inlined into it */
};

struct scope_walker {
    struct step_list innermost; /* the result: each vaddr's scope */

    bool keeps_entries; /* set it to have the entry of each scope too, which sites need */
    struct {
        Dwarf_Die *items;
        size_t count, capacity;
    } scope_entries;

    const struct entry_unit *entries;
    const struct unit_claim *claim;
    struct unit *unit;
    bool is_cplusplus, into_all_types, too_deep;
    bool name_too_long; /* so the last run left one out */
    bool has_views;     /* in a unit that wants sites: some variable has location views */

    struct range_list ranges;
    struct number_map names_by_origin; /* qualifier_size << 32 | name, plus one */
    struct parent_finder parents;
    struct buffer qualified;
    struct number_map functions_by_start;
    struct {
        struct walked_function *items;
        size_t count, capacity;
    } functions;

    /* For tail_sites.c. */
    struct number_map copies_by_origin;
    struct {
        Dwarf_Attribute *items;
        size_t count, capacity;
    } tail_call_origins;
};

void scope_walker_deinit(struct scope_walker *walker);

/*
 * Fills `innermost`, and the unit's scopes, tail calls and names. Each call_file is left as the
 * line table's number plus one. After a failure there are no scopes, and the error gives only a
 * cause.
 */
bool scope_walker_run(struct scope_walker *walker, const struct entry_unit *entries,
                      const struct unit_claim *claim, struct unit *unit, struct error *error);

/* The function that the last run chose for the code starting at `vaddr`, or NULL. */
Dwarf_Die *scope_walker_function_at(const struct scope_walker *walker, uint64_t vaddr);
