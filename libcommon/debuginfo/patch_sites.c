#include "debuginfo/patch_sites.h"

#include <stdlib.h>

#define LONGEST_PATCH_SITE 32

/* Where the site that ends at `vaddr` starts. That is `vaddr` itself when there is none. */
static uint64_t site_before(const struct symbol_set *symbols, uint64_t vaddr)
{
    const struct symbol *symbol = symbol_set_at(symbols, vaddr);
    bool is_near_start = symbol && symbol->type == SYMBOL_FUNCTION && symbol->size &&
                         vaddr - symbol->vaddr <= LONGEST_PATCH_SITE;

    return is_near_start ? symbol->vaddr : vaddr;
}

void patch_sites_claim(struct range_list *ranges, size_t first, const struct symbol_set *symbols)
{
    for (size_t i = first, end = ranges->count; i < end; i++) {
        struct range code = ranges->items[i];
        uint64_t site = site_before(symbols, code.start);

        if (site < code.start)
            *ARRAY_PUSH(ranges) = (struct range){site, code.start, 0, code.value};
    }
}

static struct unit_row outermost_place(const struct unit *unit, struct unit_row row)
{
    for (const struct unit_scope *scope; (scope = &unit->scopes.items[row.scope - 1])->parent;)
        row = (struct unit_row){row.vaddr, scope->call_file, scope->call_line, scope->call_column,
                                .scope = scope->parent};
    return row;
}

/* True when no function has code from `site` up to the row after these. */
static bool is_unclaimed(const struct unit_row *rows, size_t count, uint64_t site)
{
    while (count && !rows[count - 1].scope && rows[count - 1].vaddr > site)
        count--;
    return count == 0 || !rows[count - 1].scope;
}

/* Where the site before this row starts, or the row's own vaddr. */
static inline uint64_t site_of_row(const struct unit *unit, size_t number,
                                   const struct symbol_set *symbols)
{
    const struct unit_row *rows = unit->rows.items;

    if ((number && rows[number - 1].scope) || !rows[number].scope)
        return rows[number].vaddr;

    uint64_t site = site_before(symbols, rows[number].vaddr);

    return is_unclaimed(rows, number, site) ? site : rows[number].vaddr;
}

void patch_sites_describe(struct unit *unit, const struct symbol_set *symbols)
{
    struct unit patched = {0};
    size_t first = 0;

    while (first < unit->rows.count &&
           site_of_row(unit, first, symbols) == unit->rows.items[first].vaddr)
        first++;
    if (first == unit->rows.count)
        return;

    for (size_t i = 0; i < unit->rows.count; i++) {
        struct unit_row row = unit->rows.items[i];
        uint64_t start = site_of_row(unit, i, symbols);

        if (start < row.vaddr) {
            struct unit_row site = outermost_place(unit, row);

            while (patched.rows.count && patched.rows.items[patched.rows.count - 1].vaddr >= start)
                patched.rows.count--;

            site.vaddr = start;
            unit_add_row(&patched, site);
        }
        unit_add_row(&patched, row);
    }

    free(unit->rows.items);
    unit->rows = patched.rows;
}
