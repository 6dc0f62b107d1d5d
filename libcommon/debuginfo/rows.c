#include "debuginfo/rows.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/sort.h"

#define NOT_YET_NUMBERED UINT32_MAX
#define FARTHEST_LINE 0xfffffff

void row_joiner_deinit(struct row_joiner *joiner)
{
    free(joiner->ranges.items);
    free(joiner->sequences.items);
    free(joiner->file_numbers.items);
    buffer_deinit(&joiner->path);
    *joiner = (struct row_joiner){0};
}

static uint32_t add_file(struct row_joiner *joiner, uint32_t file)
{
    struct unit *unit = joiner->unit;

    joiner->path.size = 0;
    if (!line_program_add_path(joiner->program, file, joiner->directory, &joiner->path))
        return 0;
    if (joiner->path.size > LIMIT_NAME_LENGTH) {
        joiner->path_too_long = true;
        return 0;
    }
    return unit_add_text(&unit->files, arena_copy(&unit->storage, buffer_text(&joiner->path)));
}

/* Most of the files in a table hold only types, so a path is put together on its first use. */
static inline uint32_t file_number(struct row_joiner *joiner, uint32_t file)
{
    if (file >= joiner->file_numbers.count)
        return 0;
    if (joiner->file_numbers.items[file] == NOT_YET_NUMBERED)
        joiner->file_numbers.items[file] = add_file(joiner, file);
    return joiner->file_numbers.items[file];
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

static void choose_sequences(struct row_joiner *joiner, const struct scope_walker *walker)
{
    const struct line_program *program = joiner->program;
    struct range_list *ranges = &joiner->ranges;

    ranges->count = 0;

    for (size_t i = 0; i < program->sequences.count; i++) {
        const struct line_sequence *sequence = &program->sequences.items[i];

        if (unit_claims(walker->claim, sequence->start, sequence->end))
            *ARRAY_PUSH(ranges) =
                (struct range){sequence->start, sequence->end, ~(uint64_t)i, (uint32_t)i + 1};
    }

    sort_by_key(ranges->items, ranges->count, sizeof *ranges->items);

    for (size_t i = 0; i < ranges->count; i++) {
        struct range *range = &ranges->items[i];

        if ((i > 0 && range[-1].start == range->start) ||
            (i + 1 < ranges->count && range[1].start == range->start))
            range->priority -=
                distance_from_function(walker, &program->sequences.items[range->value - 1]) << 32;
    }

    steps_from_ranges(&joiner->sequences, ranges);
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

static void add_sequence(struct row_joiner *joiner, struct merge *merge,
                         const struct line_sequence *sequence, uint64_t start, uint64_t end)
{
    const struct line_row *rows = joiner->program->rows.items + sequence->first_row;
    size_t first = count_keys_up_to(rows, sequence->row_count, sizeof *rows, start) - 1;

    for (size_t i = first; i < sequence->row_count && rows[i].address < end; i++)
        change_line(merge, MAX_OF(rows[i].address, start), file_number(joiner, rows[i].file),
                    &rows[i]);
}

void row_joiner_run(struct row_joiner *joiner, const struct line_program *program,
                    struct text compilation_directory, const struct scope_walker *walker,
                    struct unit *unit)
{
    struct merge merge = {unit, &walker->innermost, .shift = walker->claim->code->shift};

    joiner->program = program;
    joiner->directory = compilation_directory;
    joiner->unit = unit;
    joiner->path_too_long = false;

    joiner->file_numbers.count = 0;
    for (size_t i = 0; i < program->files.count; i++)
        *ARRAY_PUSH(&joiner->file_numbers) = NOT_YET_NUMBERED;

    choose_sequences(joiner, walker);

    /* The last step is always one of nothing. */
    for (size_t i = 0; i < joiner->sequences.count; i++) {
        const struct step *step = &joiner->sequences.items[i];

        if (step->value)
            add_sequence(joiner, &merge, &program->sequences.items[step->value - 1], step->start,
                         step[1].start);
        else
            change_line(&merge, step->start, 0, NULL);
    }
    advance_to(&merge, UINT64_MAX);

    for (size_t i = 0; i < unit->scopes.count; i++) {
        uint32_t *file = &unit->scopes.items[i].call_file;

        *file = *file ? file_number(joiner, *file - 1) : 0;
    }
}
