#include "debuginfo/unit_sites.h"

#include <stdlib.h>

#include "base/sort.h"

static void meet_neighbours(struct statement *first, struct statement *second)
{
    first->after = second->line;
    second->before = first->line;

    if (first->file == second->file && first->line == second->line &&
        first->column == second->column)
        first->is_repeated = second->is_repeated = true;
}

static void add_statement(struct unit *unit, const struct statement *row)
{
    *ARRAY_PUSH(&unit->statements) =
        (struct unit_site){row->vaddr, row->scope, row->file, row->line, row->column};
}

/*
 * Unrolling and jump threading copy a statement with its neighbours. The statements of a macro also
 * share one line and column, but are no copies: they follow one another.
 */
static void add_duplicates(struct unit *unit, const struct statement *first,
                           const struct statement *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (rows[i].is_repeated && rows[i].column == first->column)
            return;

    for (size_t i = 0; i < count; i++)
        if (&rows[i] != first && rows[i].column == first->column &&
            (rows[i].before == first->before || rows[i].after == first->after))
            add_statement(unit, &rows[i]);
}

static int rank_of(const struct statement *row)
{
    return row->is_implied ? 2 : row->is_cold;
}

/* The rows are those of one line in one scope. */
static void choose_among(struct unit *unit, const struct statement *rows, size_t count,
                         bool are_markers)
{
    size_t first = 0;

    for (size_t i = 1; i < count; i++)
        if (rank_of(&rows[i]) < rank_of(&rows[first]))
            first = i;

    add_statement(unit, &rows[first]);
    if (are_markers && rows[first].column)
        add_duplicates(unit, &rows[first], rows, count);
}

void unit_sites_choose_statements(struct unit *unit, struct statement_list *list, bool are_markers)
{
    struct statement *rows = list->items;

    for (size_t i = 0; i < list->count; i++)
        rows[i].key = rows[i].scope;
    sort_by_key(rows, list->count, sizeof *rows);

    for (size_t i = 0; i < list->count; i++) {
        if (i > 0 && rows[i - 1].scope == rows[i].scope)
            meet_neighbours(&rows[i - 1], &rows[i]);
        rows[i].key = (uint64_t)rows[i].file << 32 | rows[i].line;
    }
    sort_by_key(rows, list->count, sizeof *rows);

    for (size_t start = 0, end = 0; start < list->count; start = end) {
        while (end < list->count && rows[end].key == rows[start].key &&
               rows[end].scope == rows[start].scope)
            end++;
        if (rows[start].file && rows[start].line && rows[start].scope)
            choose_among(unit, rows + start, end - start, are_markers);
    }
}

void unit_sites_from_rows(struct unit *unit)
{
    AUTO_FREE bool *is_entered = must_calloc(unit->scopes.count + 1, sizeof *is_entered);
    struct statement_list statements = {0};

    for (size_t i = 0; i < unit->rows.count; i++) {
        const struct unit_row *row = &unit->rows.items[i];
        struct unit_site site = {row->vaddr, row->scope, row->file, row->line, row->column};

        *ARRAY_PUSH(&statements) =
            (struct statement){0, row->vaddr, row->scope, row->file, row->line, row->column};

        while (site.scope && !is_entered[site.scope]) {
            const struct unit_scope *scope = &unit->scopes.items[site.scope - 1];

            is_entered[site.scope] = true;
            site.name = scope->name;
            *ARRAY_PUSH(&unit->entries) = site;
            site = (struct unit_site){row->vaddr, scope->parent, scope->call_file, scope->call_line,
                                      scope->call_column};
        }
    }

    unit_sites_choose_statements(unit, &statements, false);
    free(statements.items);
}
