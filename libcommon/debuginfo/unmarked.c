/* The statements that no row marks, but that the inlined calls give away: see copies.h. */
#include <stdlib.h>

#include "base/sort.h"
#include "debuginfo/copies.h"

/* The rows of live code, by vaddr. The caller frees them. */
static struct keyed *sort_code(const struct copy_reader *reader, size_t *count)
{
    const struct line_program *program = reader->program;
    struct keyed *code = must_calloc(program->rows.count + 1, sizeof *code);

    *count = 0;
    for (size_t i = 0; i < program->sequences.count; i++) {
        const struct line_sequence *sequence = &program->sequences.items[i];
        size_t end = sequence->first_row + sequence->row_count;

        if (!unit_claims(reader->claim, sequence->start, sequence->end))
            continue;
        for (size_t j = sequence->first_row; j < end; j++)
            code[(*count)++] = (struct keyed){program->rows.items[j].address, j};
    }

    sort_by_key(code, *count, sizeof *code);
    return code;
}

static void imply(struct statement_list *rows, uint64_t vaddr, uint32_t scope, uint32_t file,
                  uint32_t line, uint32_t column)
{
    *ARRAY_PUSH(rows) =
        (struct statement){vaddr, vaddr, scope, file, line, column, .is_implied = true};
}

void unmarked_add_statements(struct copy_reader *reader, const struct step_list *innermost,
                             struct statement_list *rows)
{
    const struct unit *unit = reader->unit;
    size_t count;
    AUTO_FREE struct keyed *code = sort_code(reader, &count);

    for (size_t i = 0; i < unit->entries.count; i++) {
        const struct unit_site *entry = &unit->entries.items[i];
        const struct unit_scope *scope = &unit->scopes.items[entry->scope - 1];
        size_t at = count_keys_up_to(code, count, sizeof *code, entry->vaddr);

        if (!scope->parent)
            continue;

        imply(rows, entry->vaddr, scope->parent, scope->call_file, scope->call_line,
              scope->call_column);

        if (at && steps_value_at(innermost, entry->vaddr) == entry->scope) {
            const struct line_row *row = &reader->program->rows.items[code[at - 1].position];

            imply(rows, entry->vaddr, entry->scope, unit_files_number(reader->files, row->file),
                  row->line, row->column);
        }
    }
    sort_by_key(rows->items, rows->count, sizeof *rows->items);
}
