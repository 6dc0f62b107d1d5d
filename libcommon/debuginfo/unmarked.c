/* The statements that no row marks, but that the inlined calls give away: see copies.h. */
#include <stdlib.h>

#include "base/sort.h"
#include "debuginfo/copies.h"

static const struct line_row *row_at(const struct line_program *program,
                                     const struct step_list *sequences, uint64_t vaddr)
{
    uint32_t number = steps_value_at(sequences, vaddr);

    if (!number)
        return NULL;

    const struct line_sequence *sequence = &program->sequences.items[number - 1];

    return last_key_up_to(program->rows.items + sequence->first_row, sequence->row_count,
                          sizeof(struct line_row), vaddr);
}

static void imply(struct statement_list *rows, uint64_t vaddr, uint32_t scope, uint32_t file,
                  uint32_t line, uint32_t column)
{
    *ARRAY_PUSH(rows) =
        (struct statement){vaddr, vaddr, scope, file, line, column, .is_implied = true};
}

void unmarked_add_statements(struct copy_reader *reader, struct statement_list *rows)
{
    const struct unit *unit = reader->unit;
    struct step_list sequences = {0};

    rows_choose_sequences(reader->program, reader->walker, &sequences);

    for (size_t i = 0; i < unit->entries.count; i++) {
        const struct unit_site *entry = &unit->entries.items[i];
        const struct unit_scope *scope = &unit->scopes.items[entry->scope - 1];
        const struct line_row *row = row_at(reader->program, &sequences, entry->vaddr);

        if (!scope->parent)
            continue;

        imply(rows, entry->vaddr, scope->parent, scope->call_file, scope->call_line,
              scope->call_column);

        if (row && steps_value_at(&reader->walker->innermost, entry->vaddr) == entry->scope)
            imply(rows, entry->vaddr, entry->scope, unit_files_number(reader->files, row->file),
                  row->line, row->column);
    }

    free(sequences.items);
    sort_by_key(rows->items, rows->count, sizeof *rows->items);
}
