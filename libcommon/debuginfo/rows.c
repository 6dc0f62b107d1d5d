#include "debuginfo/rows.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/sort.h"

#define FARTHEST_LINE 0xfffffff

void unit_files_deinit(struct unit_files *files)
{
    free(files->numbers);
    text_map_deinit(&files->numbers_by_path);
    buffer_deinit(&files->path);
}

static uint32_t add_file(struct unit_files *files, uint64_t file)
{
    files->path.size = 0;
    line_program_add_path(files->program, file, files->directory, &files->path);
    files->path_too_long |= files->path.size > LIMIT_NAME_LENGTH;

    struct text path = buffer_text(&files->path);

    if (!files->unit->wants_sites || path.size == 0)
        return unit_add_file(files->unit, path);

    /* Statements are compared by their files' numbers, and a table may list one path twice. */
    uint64_t *number = text_map_insert(&files->numbers_by_path, path);

    if (!*number)
        *number = unit_add_file(files->unit, path);
    return (uint32_t)*number;
}

uint32_t unit_files_add(struct unit_files *files, uint64_t file)
{
    if (!files->numbers)
        files->numbers = must_calloc(files->program->files.count, sizeof *files->numbers);

    files->numbers[file] = 1 + add_file(files, file);
    return files->numbers[file] - 1;
}

void unit_files_renumber_calls(struct unit_files *files)
{
    struct unit *unit = files->unit;

    for (size_t i = 0; i < unit->scopes.count; i++) {
        uint32_t *file = &unit->scopes.items[i].call_file;

        *file = *file ? unit_files_number(files, *file - 1) : 0;
    }
}

/*
 * Folded functions each keep a sequence at the same vaddr. The lines must be those of the function
 * that was chosen for it: the sequence that starts nearest after its declaration.
 */
static uint64_t distance_from_function(const struct scope_walker *walker,
                                       const struct line_sequence *sequence)
{
    Dwarf_Die *function = scope_walker_function_at(walker, sequence->start);
    Dwarf_Attribute line;
    Dwarf_Attribute file;

    if (!function || !die_inherited(function, DW_AT_decl_line, &line))
        return 0;

    uint64_t distance = MIN_OF(sequence->first_line - attribute_number(&line), FARTHEST_LINE);
    bool other_file = die_inherited(function, DW_AT_decl_file, &file) && file.cu == function->cu &&
                      attribute_number(&file) != sequence->first_file;

    return other_file ? distance + FARTHEST_LINE : distance;
}

void rows_choose_sequences(const struct line_program *program, const struct scope_walker *walker,
                           struct step_list *chosen)
{
    struct range_list ranges = {0};

    for (size_t i = 0; i < program->sequences.count; i++) {
        const struct line_sequence *sequence = &program->sequences.items[i];

        if (unit_claims(walker->claim, sequence->start, sequence->end))
            *ARRAY_PUSH(&ranges) =
                (struct range){sequence->start, sequence->end, ~(uint64_t)i, (uint32_t)i + 1};
    }

    sort_by_key(ranges.items, ranges.count, sizeof *ranges.items);

    for (size_t i = 0; i < ranges.count; i++) {
        struct range *range = &ranges.items[i];

        if ((i > 0 && range[-1].start == range->start) ||
            (i + 1 < ranges.count && range[1].start == range->start))
            range->priority -=
                distance_from_function(walker, &program->sequences.items[range->value - 1]) << 32;
    }

    steps_from_ranges(chosen, &ranges);
    free(ranges.items);
}

/* Goes through the scopes in step with the lines. */
struct merge {
    struct unit *unit;
    const struct step_list *scopes;
    size_t next_scope;
    uint64_t shift;
    struct unit_row row;
};

static void add_row_at(struct merge *merge, uint64_t vaddr)
{
    merge->row.vaddr = vaddr + merge->shift;
    unit_add_row(merge->unit, merge->row);
}

/* Adds a row for each change of scope before `vaddr`, and takes on the scope at it. */
static inline void advance_to(struct merge *merge, uint64_t vaddr)
{
    for (; merge->next_scope < merge->scopes->count; merge->next_scope++) {
        const struct step *step = &merge->scopes->items[merge->next_scope];

        if (step->start > vaddr)
            return;

        merge->row.scope = step->value;
        if (step->start < vaddr)
            add_row_at(merge, step->start);
    }
}

static inline void change_line(struct merge *merge, uint64_t vaddr, uint32_t file,
                               const struct line_row *line)
{
    advance_to(merge, vaddr);
    merge->row.file = file;
    merge->row.line = file ? line->line : 0;
    merge->row.column = file ? line->column : 0;
    merge->row.discriminator = file ? line->discriminator : 0;
    add_row_at(merge, vaddr);
}

static void add_sequence(struct unit_files *files, struct merge *merge,
                         const struct line_sequence *sequence, uint64_t start, uint64_t end)
{
    const struct line_row *rows = files->program->rows.items + sequence->first_row;
    size_t first = count_keys_up_to(rows, sequence->row_count, sizeof *rows, start) - 1;

    for (size_t i = first; i < sequence->row_count && rows[i].address < end; i++)
        change_line(merge, MAX_OF(rows[i].address, start), unit_files_number(files, rows[i].file),
                    &rows[i]);
}

void rows_join(const struct scope_walker *walker, struct unit_files *files)
{
    const struct line_program *program = files->program;
    struct merge merge = {files->unit, &walker->innermost, .shift = walker->claim->code->shift};
    struct step_list sequences = {0};

    rows_choose_sequences(program, walker, &sequences);

    /* The last step is always one of nothing. */
    for (size_t i = 0; i < sequences.count; i++) {
        const struct step *step = &sequences.items[i];

        if (step->value)
            add_sequence(files, &merge, &program->sequences.items[step->value - 1], step->start,
                         step[1].start);
        else
            change_line(&merge, step->start, 0, NULL);
    }
    advance_to(&merge, UINT64_MAX);
    free(sequences.items);
    unit_files_renumber_calls(files);
}
