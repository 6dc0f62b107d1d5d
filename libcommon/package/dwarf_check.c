#include "package/dwarf_check.h"

#include <dwarf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/limits.h"
#include "debuginfo/line_program.h"
#include "debuginfo/scopes.h"
#include "debuginfo/view.h"

bool dwarf_check_versions(const struct debug_sections *sections, struct error *error)
{
    struct cursor cursor = cursor_over(sections->bytes[DEBUG_INFO], sections->big_endian);

    while (cursor_left(&cursor) > DWARF_MOST_PADDING) {
        size_t start = cursor.position;
        uint64_t size = cursor_u32(&cursor);

        if (size == UINT32_MAX)
            size = cursor_u64(&cursor);

        struct cursor unit = cursor_over(cursor_span(&cursor, size), sections->big_endian);

        if (!dwarf_version_check(cursor_u16(&unit), error))
            return error->code != ENOTSUP &&
                   FAIL(error, ".debug_info is malformed from 0x%zx", start);
    }
    return true;
}

/* Line tables */

static void add_sequence(struct range_list *ranges, const struct line_program *program,
                         const struct line_sequence *sequence)
{
    const struct line_row *rows = program->rows.items + sequence->first_row;

    for (size_t i = 0; i < sequence->row_count; i++) {
        uint64_t end = i + 1 < sequence->row_count ? rows[i + 1].address : sequence->end;
        struct range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;

        if (rows[i].line == 0 || end <= rows[i].address)
            continue;
        if (last && last->end == rows[i].address)
            last->end = end;
        else
            *ARRAY_PUSH(ranges) = (struct range){rows[i].address, end, 0, 1};
    }
}

static bool read_lines(const struct debug_sections *sections, const struct live_code *code,
                       struct dwarf_summary *summary, struct number_map *starts,
                       struct error *error)
{
    CLEANUP(line_program_deinit) struct line_program program = {0};
    struct span table = sections->bytes[DEBUG_LINE];
    struct range_list ranges = {0};
    bool sound = true;

    for (uint64_t offset = 0; sound && offset + 4 < table.size; offset = program.next_offset) {
        /* Zeros may pad one program from the next. */
        if (span_starts_with(span_from(table, offset), "\0\0\0\0", 4)) {
            program.next_offset = offset + 4;
            continue;
        }

        number_map_put(starts, offset, 1);
        sound = line_program_read(&program, sections, NULL, offset, error);
        if (!sound)
            error_prefix(error, ".debug_line");

        /* No machine that we know is a VLIW one, so there such a header is damage. */
        if (!sound && error->code == ENOTSUP && summary->is_known_machine &&
            dwarf_version_check(program.version, &(struct error){0}))
            error_set(error, 0, ".debug_line: malformed line table at 0x%" PRIx64, offset);

        for (size_t i = 0; sound && i < program.sequences.count; i++) {
            const struct line_sequence *sequence = &program.sequences.items[i];

            if (live_code_holds(code, sequence->start, sequence->end))
                add_sequence(&ranges, &program, sequence);
        }
    }

    steps_from_ranges(&summary->lined, &ranges);
    free(ranges.items);
    return sound;
}

/* Units with code */

struct unit_check {
    const struct debug_sections *sections;
    const struct live_code *code;
    uint64_t main; /* that function's vaddr, or 0 */

    struct number_map line_programs; /* a set of offsets */
    struct scope_walker walker;
    struct unit unit;
    struct range_list ranges;
    struct step_list owners;
};

static void unit_check_deinit(struct unit_check *check)
{
    number_map_deinit(&check->line_programs);
    scope_walker_deinit(&check->walker);
    unit_deinit(&check->unit);
    free(check->ranges.items);
    free(check->owners.items);
}

static bool check_line_offset(const struct unit_check *check, struct entry_unit *entries,
                              struct error *error)
{
    CLEANUP(line_program_deinit) struct line_program program = {0};
    Dwarf_Attribute attribute;

    if (!dwarf_attr(&entries->root, DW_AT_stmt_list, &attribute))
        return true;

    /* libdw checks an offset against its section, and does not have this one: read it as data. */
    attribute.code = DW_AT_const_value;
    if (attribute.form == DW_FORM_sec_offset)
        attribute.form = entries->offset_size == 8 ? DW_FORM_data8 : DW_FORM_data4;

    uint64_t offset = attribute_number(&attribute);

    return number_map_get(&check->line_programs, offset) ||
           line_program_read(&program, check->sections, NULL, offset, error);
}

static bool check_unit(struct unit_check *check, struct entry_unit *entries,
                       struct dwarf_summary *summary, struct error *error)
{
    struct unit_claim claim = {check->code, &check->owners, 1};
    struct entry root;
    size_t kept = 0;

    check->ranges.count = 0;
    if (!entry_read(&entries->root, &root) ||
        !entry_add_ranges(entries, &entries->root, &root, &check->ranges))
        return FAIL(error, "unreadable");

    for (size_t i = 0; i < check->ranges.count; i++) {
        struct range range = check->ranges.items[i];

        if (live_code_holds(check->code, range.start, range.end))
            check->ranges.items[kept++] = (struct range){range.start, range.end, 0, 1};
    }
    check->ranges.count = kept;

    /* One that gives no ranges may have code all the same: its line table says. */
    if (kept == 0 &&
        (root.ranges.code || root.high_pc.code || dwarf_tag(&entries->root) != DW_TAG_compile_unit))
        return true;

    steps_from_ranges(&check->owners, &check->ranges);
    if (kept && (!summary->source.data || steps_value_at(&check->owners, check->main)))
        summary->source = die_string(&entries->root, DW_AT_name, 0);

    unit_clear(&check->unit);
    return check_line_offset(check, entries, error) &&
           scope_walker_run(&check->walker, entries, &claim, &check->unit, error);
}

static uint64_t vaddr_of_main(const struct symbol_set *symbols)
{
    for (size_t i = 0; i < symbols->count; i++) {
        if (text_is(symbols->items[i].name, "main"))
            return symbols->items[i].vaddr;
    }
    return 0;
}

bool dwarf_check_code(const struct debug_sections *sections, const struct live_code *code,
                      struct dwarf_summary *summary, struct error *error)
{
    CLEANUP(unit_check_deinit)
    struct unit_check check = {sections, code, vaddr_of_main(code->symbols)};
    CLEANUP(dwarf_view_close) struct dwarf_view view = {0};
    struct span units = sections->bytes[DEBUG_INFO];

    if (!read_lines(sections, code, summary, &check.line_programs, error) ||
        !dwarf_view_open(&view, sections, NULL, error))
        return false;

    for (uint64_t offset = 0, next; units.size - offset > DWARF_MOST_PADDING; offset = next) {
        struct entry_unit entries;

        next = entry_unit_init(&entries, view.dwarf, units, offset);
        if (next ? check_unit(&check, &entries, summary, error) : FAIL(error, "unreadable"))
            continue;

        AUTO_FREE char *subject = must_format(".debug_info: unit at 0x%" PRIx64, offset);

        error_prefix(error, subject);
        return false;
    }
    return true;
}

/* Units whose addresses lie in another file */

static bool holds_functions(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);

    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module;
}

/* Sets *after to the byte that follows them, if there are any. */
static bool check_children(Dwarf_Die *parent, const uint8_t *end, unsigned depth,
                           const uint8_t **after)
{
    struct entry entry;
    Dwarf_Die die;
    int status = dwarf_haschildren(parent) > 0 ? dwarf_child(parent, &die) : 1;

    if (status != 0)
        return status > 0;

    while (depth < LIMIT_NESTING && entry_read(&die, &entry)) {
        const uint8_t *next = NULL;
        Dwarf_Die sibling = {0};

        if (holds_functions(&die) && !check_children(&die, end, depth + 1, &next))
            return false;
        if (!next && dwarf_siblingof(&die, &sibling) < 0)
            return false;
        if (!next)
            next = sibling.addr ? sibling.addr : end;

        if (next >= end || *next == 0) {
            *after = next >= end ? end : next + 1;
            return true;
        }
        die = (Dwarf_Die){.addr = (void *)next, .cu = die.cu};
    }
    return false;
}

bool dwarf_check_entries(struct entry_unit *unit)
{
    const uint8_t *after = NULL;
    struct entry root;

    return entry_read(&unit->root, &root) && check_children(&unit->root, unit->end, 0, &after);
}
