#include "package/dwarf_check.h"

#include <dwarf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "debuginfo/line_program.h"
#include "debuginfo/scopes.h"
#include "debuginfo/view.h"
#include "package/functions.h"
#include "package/lookup_check.h"

bool dwarf_check_versions(const struct debug_sections *sections, struct error *error)
{
    struct cursor cursor = cursor_over(sections->bytes[DEBUG_INFO], sections->big_endian);

    while (cursor_left(&cursor) > DWARF_MOST_PADDING) {
        size_t start = cursor.position;
        unsigned offset_size;
        struct cursor unit = dwarf_take_unit(&cursor, &offset_size);

        if (!dwarf_version_check(cursor_u16(&unit), error))
            return error->code != ENOTSUP &&
                   FAIL(error, ".debug_info is malformed from 0x%zx", start);
    }
    return true;
}

/* Line tables */

/* False when a row names a file that the table does not list. */
static bool add_sequence(struct range_list *ranges, const struct line_program *program,
                         const struct line_sequence *sequence)
{
    const struct line_row *rows = program->rows.items + sequence->first_row;

    for (size_t i = 0; i < sequence->row_count; i++) {
        uint64_t end = i + 1 < sequence->row_count ? rows[i + 1].address : sequence->end;
        struct range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;

        if (rows[i].line == 0 || end <= rows[i].address)
            continue;
        if (rows[i].file >= program->files.count)
            return false;

        if (last && last->end == rows[i].address)
            last->end = end;
        else
            *ARRAY_PUSH(ranges) = (struct range){rows[i].address, end, 0, 1};
    }
    return true;
}

/* A debugger comes to a line table only through a unit that names it. */
struct line_tables {
    struct named_table {
        uint64_t offset;
        struct compilation_directory directory;
        bool is_disowned; /* its unit says that none of its code is in the file */
        bool was_read;
    } * items;
    size_t count, capacity;
    struct number_map by_offset; /* positions plus one */
};

static bool has_all_names(const struct line_file_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!list->items[i].name.data)
            return false;
    }
    return true;
}

static bool read_table(struct line_program *program, const struct debug_sections *sections,
                       uint64_t offset, bool is_known_machine, struct error *error)
{
    if (line_program_read(program, sections, offset, error))
        return program->version < 5 ||
               (has_all_names(&program->directories) && has_all_names(&program->files)) ||
               FAIL(error,
                    ".debug_line: the table at 0x%" PRIx64 " has file names that are not in "
                    ".debug_line_str",
                    offset);

    error_prefix(error, ".debug_line");

    /* No machine that we know is a VLIW one, so there such a header is damage. */
    if (error->code == ENOTSUP && is_known_machine &&
        dwarf_version_check(program->version, &(struct error){0}))
        error_set(error, 0, ".debug_line: malformed line table at 0x%" PRIx64, offset);
    return false;
}

static bool use_table(const struct line_program *program, struct named_table *table,
                      const struct live_code *code, struct dwarf_summary *summary,
                      struct range_list *ranges, struct error *error)
{
    AUTO_FREE bool *known = summary->sources ? must_calloc(program->files.count + 1, 1) : NULL;

    table->was_read = true;

    for (size_t i = 0; !table->is_disowned && i < program->sequences.count; i++) {
        const struct line_sequence *sequence = &program->sequences.items[i];

        if (!live_code_holds(code, sequence->start, sequence->end))
            continue;
        if (!add_sequence(ranges, program, sequence))
            return FAIL(error, ".debug_line: the table at 0x%" PRIx64 " has rows in no file",
                        table->offset);
        if (summary->sources)
            source_list_add(summary->sources, program, sequence, table->directory, known);
    }
    return true;
}

static bool read_lines(const struct debug_sections *sections, const struct live_code *code,
                       struct line_tables *tables, struct dwarf_summary *summary,
                       struct error *error)
{
    CLEANUP(line_program_deinit) struct line_program program = {0};
    struct span bytes = sections->bytes[DEBUG_LINE];
    struct range_list ranges = {0};
    bool sound = true;

    for (uint64_t offset = 0; sound && offset + 4 < bytes.size; offset = program.next_offset) {
        uint64_t position = number_map_get(&tables->by_offset, offset);

        /* Zeros may pad one program from the next. */
        if (span_starts_with(span_from(bytes, offset), "\0\0\0\0", 4)) {
            program.next_offset = offset + 4;
            continue;
        }

        sound = read_table(&program, sections, offset, summary->is_known_machine, error) &&
                (!position || position > tables->count ||
                 use_table(&program, &tables->items[position - 1], code, summary, &ranges, error));
    }

    for (size_t i = 0; sound && i < tables->count; i++) {
        if (!tables->items[i].was_read)
            sound = FAIL(error, ".debug_line: no table starts at 0x%" PRIx64 ", as a unit says",
                         tables->items[i].offset);
    }

    steps_from_ranges(&summary->lined, &ranges);
    free(ranges.items);
    return sound;
}

bool dwarf_check_file_tables(const struct debug_sections *sections, struct error *error)
{
    CLEANUP(line_program_deinit) struct line_program program = {.options.files_only = true};
    struct span bytes = sections->bytes[DEBUG_LINE];

    for (uint64_t offset = 0; offset + 4 < bytes.size; offset = program.next_offset) {
        if (!read_table(&program, sections, offset, false, error))
            return false;
    }
    return true;
}

/* Units with code */

struct unit_check {
    const struct live_code *code;
    uint64_t main; /* that function's vaddr, or 0 */

    struct line_tables line_tables;
    struct number_map code_sizes; /* by a unit's offset, plus one */
    struct scope_walker walker;
    struct unit unit;
    struct range_list ranges;
    struct step_list owners;
};

static void unit_check_deinit(struct unit_check *check)
{
    free(check->line_tables.items);
    number_map_deinit(&check->line_tables.by_offset);
    number_map_deinit(&check->code_sizes);
    scope_walker_deinit(&check->walker);
    unit_deinit(&check->unit);
    free(check->ranges.items);
    free(check->owners.items);
}

static void note_line_table(struct line_tables *tables, struct entry_unit *entries,
                            bool is_disowned)
{
    Dwarf_Attribute attribute;

    if (!dwarf_attr(&entries->root, DW_AT_stmt_list, &attribute))
        return;

    struct named_table table = {attribute_offset(attribute), .is_disowned = is_disowned};

    if (dwarf_attr(&entries->root, DW_AT_comp_dir, &attribute) &&
        (attribute.form == DW_FORM_GNU_strp_alt || attribute.form == DW_FORM_strp_sup))
        table.directory.alt_offset = attribute_offset(attribute) + 1;
    else
        table.directory.name = die_string(&entries->root, DW_AT_comp_dir, 0);

    if (!number_map_get(&tables->by_offset, table.offset)) {
        *ARRAY_PUSH(tables) = table;
        number_map_put(&tables->by_offset, table.offset, tables->count);
    }
}

static bool check_unit(struct unit_check *check, struct entry_unit *entries, uint64_t offset,
                       struct dwarf_summary *summary, struct error *error)
{
    struct unit_claim claim = {check->code, &check->owners, 1};
    struct entry root;
    uint64_t code_size = 1;
    size_t kept = 0;

    check->ranges.count = 0;
    if (!entry_read(&entries->root, &root) ||
        !entry_add_ranges(entries, &entries->root, &root, &check->ranges))
        return FAIL(error, "unreadable");

    for (size_t i = 0; i < check->ranges.count; i++) {
        struct range range = check->ranges.items[i];

        if (!live_code_holds(check->code, range.start, range.end))
            continue;

        check->ranges.items[kept++] = (struct range){range.start, range.end, 0, 1};
        code_size = add_or_saturate(code_size, range.end - range.start);
    }
    check->ranges.count = kept;
    number_map_put(&check->code_sizes, offset, code_size);

    /* One that gives no ranges may have code all the same: its line table says. */
    bool has_no_code = kept == 0 && (root.ranges.code || root.high_pc.code);

    if (dwarf_tag(&entries->root) == DW_TAG_compile_unit ||
        dwarf_tag(&entries->root) == DW_TAG_skeleton_unit)
        note_line_table(&check->line_tables, entries, has_no_code);

    if (has_no_code || (kept == 0 && dwarf_tag(&entries->root) != DW_TAG_compile_unit))
        return true;

    steps_from_ranges(&check->owners, &check->ranges);
    if (kept && (!summary->source.data || steps_value_at(&check->owners, check->main)))
        summary->source = die_string(&entries->root, DW_AT_name, 0);

    unit_clear(&check->unit);
    return scope_walker_run(&check->walker, entries, &claim, &check->unit, error);
}

bool dwarf_check_code(const struct debug_sections *sections, const struct live_code *code,
                      struct dwarf_summary *summary, struct error *error)
{
    const struct symbol *start = symbol_named(code->symbols, "main");
    CLEANUP(unit_check_deinit) struct unit_check check = {code, start ? start->vaddr : 0};
    CLEANUP(dwarf_view_close) struct dwarf_view view = {0};
    struct span units = sections->bytes[DEBUG_INFO];

    if (!dwarf_view_open(&view, sections, error))
        return false;

    for (uint64_t offset = 0, next; units.size - offset > DWARF_MOST_PADDING; offset = next) {
        struct entry_unit entries;

        next = entry_unit_init(&entries, &view, offset);
        if (next ? check_unit(&check, &entries, offset, summary, error) : FAIL(error, "unreadable"))
            continue;

        AUTO_FREE char *subject = must_format(".debug_info: unit at 0x%" PRIx64, offset);

        error_prefix(error, subject);
        return false;
    }

    return read_lines(sections, code, &check.line_tables, summary, error) &&
           (!summary->is_linked || (aranges_check(sections, &check.code_sizes, error) &&
                                    gdb_index_check(summary->gdb_index, &check.code_sizes, error)));
}
