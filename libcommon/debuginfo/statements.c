/* Gives each statement of a line table to the copy that it belongs to: see copies.h. */
#include <stdlib.h>

#include "base/limits.h"
#include "base/sort.h"
#include "debuginfo/copies.h"

/* How many copies that end at one address, and how many of its rows, are looked through. */
#define MOST_AT_ONE_ADDRESS 1024

/* From a function's name to its opening brace. */
#define LONGEST_HEADING 50

struct matching {
    struct copy_reader *reader;
    struct statement_list rows; /* by vaddr, then as the table had them */
    struct keyed *ends;         /* of each range, with its copy */
    size_t end_count;
    struct number_map copies_by_symbol;

    /* The copies that hold one address, the innermost first, and then those that end there. */
    uint32_t nearby[LIMIT_NESTING + MOST_AT_ONE_ADDRESS];
    size_t nearby_count;
};

static void matching_deinit(struct matching *matching)
{
    free(matching->rows.items);
    free(matching->ends);
    number_map_deinit(&matching->copies_by_symbol);
}

static uint32_t parent_of(const struct copy_reader *reader, uint32_t number)
{
    return reader->unit->scopes.items[number - 1].parent;
}

static bool is_ours(const struct unit_claim *claim, uint64_t vaddr)
{
    return steps_value_at(claim->owners, vaddr + claim->code->shift) == claim->owner;
}

static void list_sequence(struct matching *matching, const struct line_sequence *sequence)
{
    struct copy_reader *reader = matching->reader;
    const struct line_program *program = reader->program;
    const struct line_row *code = &program->rows.items[sequence->first_row];
    const struct line_row *last = code + sequence->row_count - 1;

    for (size_t i = sequence->first_statement; i < sequence->end_statement; i++) {
        const struct line_row *row = &program->statements.items[i];

        while (code < last && code[1].address <= row->address)
            code++;

        if (row->line && row->address < sequence->end && is_ours(reader->claim, row->address))
            *ARRAY_PUSH(&matching->rows) = (struct statement){
                .key = row->address,
                .vaddr = row->address,
                .file = unit_files_number(reader->files, row->file),
                .line = row->line,
                .column = row->column,
                .is_at_its_code = code->file == row->file && code->line == row->line,
            };
    }
}

static void list_rows(struct matching *matching)
{
    const struct copy_reader *reader = matching->reader;

    for (size_t i = 0; i < reader->program->sequences.count; i++) {
        const struct line_sequence *sequence = &reader->program->sequences.items[i];

        if (unit_claims(reader->claim, sequence->start, sequence->end))
            list_sequence(matching, sequence);
    }
    sort_by_key(matching->rows.items, matching->rows.count, sizeof *matching->rows.items);
}

static void sort_ends(struct matching *matching)
{
    const struct range_list *ranges = &matching->reader->ranges;

    matching->end_count = ranges->count;
    matching->ends = must_calloc(ranges->count + 1, sizeof *matching->ends);
    for (size_t i = 0; i < ranges->count; i++)
        matching->ends[i] = (struct keyed){ranges->items[i].end, ranges->items[i].value};

    sort_by_key(matching->ends, matching->end_count, sizeof *matching->ends);
}

static size_t count_below(const void *items, size_t count, size_t item_size, uint64_t key)
{
    return key ? count_keys_up_to(items, count, item_size, key - 1) : 0;
}

/* Entries */

static bool same_spot(const struct statement *a, const struct statement *b)
{
    return a->file == b->file && a->line == b->line && a->column == b->column;
}

static void note_lowest_line(const struct matching *matching, const struct statement *row)
{
    const struct copy_reader *reader = matching->reader;
    uint32_t line = row->line;

    for (uint32_t number = steps_value_at(&reader->walker->innermost, row->vaddr); number;
         number = parent_of(reader, number)) {
        struct copy *copy = copy_numbered(reader, number);

        if (line && line >= copy->original.line &&
            (!copy->lowest_line || line < copy->lowest_line)) {
            copy->lowest_line = line;
            copy->lowest_at = row->vaddr;
        }
        line = reader->unit->scopes.items[number - 1].call_line;
    }
}

/*
 * Only gcc says where an inlined copy is entered, and the end of one is often laid out before its
 * start. So it is taken to be entered at the range that holds its lowest line.
 */
static void infer_entries(const struct matching *matching)
{
    const struct copy_reader *reader = matching->reader;

    for (size_t i = 0; i < matching->rows.count; i++)
        note_lowest_line(matching, &matching->rows.items[i]);

    for (size_t i = 0; i < reader->ranges.count; i++) {
        const struct range *range = &reader->ranges.items[i];
        struct copy *copy = copy_numbered(reader, range->value);

        if (copy->function != range->value && !copy->states_entry && copy->lowest_line &&
            range->start <= copy->lowest_at && copy->lowest_at < range->end)
            copy->entry = range->start;
    }
}

static bool may_open(const struct statement *row, const struct copy *copy, bool is_inlined)
{
    const struct original *original = &copy->original;

    if (!is_inlined)
        return row->line - original->line < LONGEST_HEADING;
    return row->line == original->line && row->column == original->column;
}

static void find_marker(struct matching *matching, uint32_t number)
{
    struct copy *copy = copy_numbered(matching->reader, number);
    struct statement *rows = matching->rows.items;
    size_t count = matching->rows.count;
    size_t first = count_below(rows, count, sizeof *rows, copy->entry);
    size_t end = MIN_OF(first + MOST_AT_ONE_ADDRESS, count);
    bool is_inlined = copy->function != number;

    for (size_t i = first; i < end && rows[i].vaddr == copy->entry; i++) {
        if (rows[i].enters || !may_open(&rows[i], copy, is_inlined))
            continue;

        rows[i].enters = number;
        copy->file = rows[i].file;
        copy->line = rows[i].line;
        copy->column = rows[i].column;
        copy->marker = i + 1;
        copy->is_macro = i + 1 < count && same_spot(&rows[i], &rows[i + 1]);
        return;
    }
}

static bool is_a_part(const struct copy_reader *reader, const struct copy *copy, bool is_inlined)
{
    if (is_inlined)
        return copy->is_continuation;

    const struct live_code *code = reader->claim->code;
    const struct symbol *symbol = symbol_set_at(code->symbols, copy->entry + code->shift);

    return symbol && text_contains(symbol->name, ".part.");
}

/* gcc may split a function amid an inlined call, which then opens the part and has no marker. */
static bool goes_on_in_a_part(const struct matching *matching, uint32_t number)
{
    const struct copy_reader *reader = matching->reader;
    const struct copy *copy = copy_numbered(reader, number);
    const struct statement *rows = matching->rows.items;

    if (!reader->has_markers || copy->marker)
        return false;

    while ((number = parent_of(reader, number))) {
        const struct copy *outer = copy_numbered(reader, number);

        if (!is_a_part(reader, outer, outer->function != number))
            continue;

        size_t at = count_below(rows, matching->rows.count, sizeof *rows, outer->entry);

        at = MAX_OF(at, outer->marker);
        return outer->entry <= copy->entry &&
               (at >= matching->rows.count || rows[at].vaddr >= copy->entry);
    }
    return false;
}

static void add_entry(const struct matching *matching, uint32_t number, uint64_t vaddr)
{
    const struct copy_reader *reader = matching->reader;
    const struct copy *copy = copy_numbered(reader, number);
    uint32_t holder = steps_value_at(&reader->walker->innermost, vaddr);

    /* A call that cannot be reached may be left at the very end of its function. */
    if (!holder || copy->is_continuation || !is_ours(reader->claim, vaddr) ||
        (copy->function != number && copy_numbered(reader, holder)->function != copy->function))
        return;

    if (!goes_on_in_a_part(matching, number))
        *ARRAY_PUSH(&reader->unit->entries) = (struct unit_site){
            vaddr, number, copy->file, copy->line, copy->column, copy->original.name};
}

/* Statements */

static void list_nearby(struct matching *matching, uint64_t vaddr)
{
    const struct copy_reader *reader = matching->reader;
    uint32_t innermost = steps_value_at(&reader->walker->innermost, vaddr);
    size_t at = count_below(matching->ends, matching->end_count, sizeof *matching->ends, vaddr);
    size_t end = MIN_OF(at + MOST_AT_ONE_ADDRESS, matching->end_count);

    matching->nearby_count = 0;
    for (uint32_t number = innermost; number; number = parent_of(reader, number))
        matching->nearby[matching->nearby_count++] = number;

    for (; innermost && at < end && matching->ends[at].key == vaddr; at++) {
        uint32_t number = (uint32_t)matching->ends[at].position;

        if (copy_numbered(reader, number)->function == copy_numbered(reader, innermost)->function)
            matching->nearby[matching->nearby_count++] = number;
    }
}

/* An entry gives one address, but its call may have been copied since, and its marker with it. */
static uint32_t copy_entered_again(const struct matching *matching, const struct statement *row)
{
    for (size_t i = 0; i < matching->nearby_count; i++) {
        uint32_t number = matching->nearby[i];
        const struct copy *copy = copy_numbered(matching->reader, number);

        if (copy->function != number && copy->marker && !copy->is_macro && row->column &&
            same_spot(row, &matching->rows.items[copy->marker - 1]))
            return number;
    }
    return 0;
}

/* A marker may stand among another copy's instructions: its line tells whose it is. */
static uint32_t owner_of_marker(const struct matching *matching, size_t position)
{
    const struct statement *row = &matching->rows.items[position];
    const struct copy *best = NULL;
    uint32_t owner = matching->nearby[0];

    for (size_t i = 0; i < matching->nearby_count; i++) {
        const struct copy *copy = copy_numbered(matching->reader, matching->nearby[i]);
        bool is_yet_to_start = copy->entry == row->vaddr && copy->marker > position;

        if (copy->file != row->file || copy->original.line > row->line || is_yet_to_start)
            continue;
        if (i == 0 && row->is_at_its_code)
            break;

        if (!best || copy->original.line > best->original.line ||
            (copy->original.line == best->original.line && copy->entered_at > best->entered_at)) {
            best = copy;
            owner = matching->nearby[i];
        }
    }
    return owner;
}

/* Assembly has no entries, nor has a unit whose .dwo file is missing. */
static uint32_t copy_of_symbol(struct matching *matching, uint64_t vaddr)
{
    struct copy_reader *reader = matching->reader;
    const struct live_code *code = reader->claim->code;
    const struct symbol *symbol = symbol_set_at(code->symbols, vaddr + code->shift);

    if (!symbol)
        return 0;

    uint32_t number = (uint32_t)number_map_get(&matching->copies_by_symbol, symbol->vaddr);

    if (!number) {
        struct unit_scope scope = {.name = unit_add_text(&reader->unit->names, symbol->name)};

        *ARRAY_PUSH(&reader->unit->scopes) = scope;
        number = (uint32_t)reader->unit->scopes.count;
        *ARRAY_PUSH(&reader->copies) = (struct copy){.function = number, .hot_end = UINT64_MAX};
        number_map_put(&matching->copies_by_symbol, symbol->vaddr, number);
    }
    return number;
}

static uint32_t find_owner(struct matching *matching, size_t position)
{
    const struct copy_reader *reader = matching->reader;
    struct statement *row = &matching->rows.items[position];

    if (matching->nearby_count == 0)
        return copy_of_symbol(matching, row->vaddr);
    if (!reader->has_markers)
        return matching->nearby[0];

    const struct copy *function =
        copy_numbered(reader, copy_numbered(reader, matching->nearby[0])->function);

    /* It trails the function before this one. */
    if (function->entry == row->vaddr && function->marker > position + 1)
        return 0;

    if (!row->enters && (row->enters = copy_entered_again(matching, row)))
        add_entry(matching, row->enters, row->vaddr);
    if (!row->enters)
        return owner_of_marker(matching, position);

    copy_numbered(reader, row->enters)->entered_at = position + 1;
    return row->enters;
}

static void place_row(struct matching *matching, size_t position)
{
    const struct copy_reader *reader = matching->reader;
    struct statement *row = &matching->rows.items[position];

    if (position == 0 || row[-1].vaddr != row->vaddr)
        list_nearby(matching, row->vaddr);

    row->scope = find_owner(matching, position);
    if (!row->scope)
        return;

    const struct copy *copy = copy_numbered(reader, row->scope);
    const struct copy *function = copy_numbered(reader, copy->function);

    row->is_cold = row->vaddr < function->hot_start || row->vaddr >= function->hot_end;
    if (copy->is_continuation)
        row->scope = row->enters ? 0 : parent_of(reader, row->scope);
}

static void shift_sites(struct unit_site_list *list, uint64_t shift)
{
    for (size_t i = 0; i < list->count; i++)
        list->items[i].vaddr += shift;
}

void statements_read(struct copy_reader *reader)
{
    CLEANUP(matching_deinit) struct matching matching = {.reader = reader};

    list_rows(&matching);
    sort_ends(&matching);
    if (!reader->has_markers)
        infer_entries(&matching);

    for (uint32_t number = 1; number <= reader->copies.count; number++) {
        const struct copy *copy = copy_numbered(reader, number);

        if (copy->has_entry && (reader->has_markers || copy->function == number))
            find_marker(&matching, number);
        if (copy->has_entry)
            add_entry(&matching, number, copy->entry);
    }

    for (size_t i = 0; i < matching.rows.count; i++)
        place_row(&matching, i);

    if (!reader->has_markers)
        unmarked_add_statements(reader, &matching.rows);

    unit_sites_choose_statements(reader->unit, &matching.rows, reader->has_markers);
    shift_sites(&reader->unit->entries, reader->claim->code->shift);
    shift_sites(&reader->unit->statements, reader->claim->code->shift);
}
