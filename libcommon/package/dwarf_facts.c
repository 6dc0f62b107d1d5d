#include "package/dwarf_facts.h"

#include <dwarf.h>
#include <errno.h>

#include "base/report.h"
#include "debuginfo/split.h"
#include "elf/build_id.h"
#include "elf/notes.h"
#include "package/coverage.h"

#define UNIT_HEADER_SIZE 11

static bool check_unit_headers(const struct debug_sections *sections, struct error *error)
{
    struct cursor cursor = cursor_over(sections->bytes[DEBUG_INFO], sections->big_endian);

    /* A few bytes at the end, or zeros anywhere, may be padding. */
    while (cursor_left(&cursor) >= UNIT_HEADER_SIZE) {
        size_t start = cursor.position;
        uint64_t size = cursor_u32(&cursor);

        if (size == UINT32_MAX)
            size = cursor_u64(&cursor);

        struct cursor unit = cursor_over(cursor_span(&cursor, size), sections->big_endian);
        uint16_t version = cursor_u16(&unit);

        if (size && (version < 2 || version > 5))
            return FAIL(error, ".debug_info is malformed from 0x%zx", start);
    }
    return true;
}

static bool read_split_id(struct entry_unit *unit, uint64_t *id)
{
    uint8_t type;

    if (unit->version < 5) {
        *id = die_number(&unit->root, DW_AT_GNU_dwo_id, 0);
        return *id != 0;
    }
    return dwarf_cu_info(unit->root.cu, NULL, &type, NULL, NULL, id, NULL, NULL) == 0 &&
           type == DW_UT_split_compile;
}

static void hold_unit(struct facts *facts, uint64_t id)
{
    *ARRAY_PUSH(&facts->held_unit_list) = id;
    number_map_put(&facts->held_units, id, 1);
}

static const char *keep_path(struct facts *facts, struct text path)
{
    return path.data ? arena_copy(&facts->names, text_head(path, 4096)).data : NULL;
}

static bool list_split_units(struct facts *facts, const struct debug_sections *sections,
                             struct error *error)
{
    CLEANUP(dwarf_view_close) struct dwarf_view view = {0};
    struct entry_unit unit;
    struct skeleton skeleton;
    uint64_t id;

    if (!dwarf_view_open(&view, sections, NULL, error))
        return false;

    for (uint64_t offset = 0;
         (offset = entry_unit_init(&unit, view.dwarf, sections->bytes[DEBUG_INFO], offset));) {
        if (facts->role == ROLE_SPLIT && read_split_id(&unit, &id))
            hold_unit(facts, id);
        else if (facts->role != ROLE_SPLIT && skeleton_read(&unit, &skeleton) &&
                 skeleton.dwo_name.data)
            *ARRAY_PUSH(&facts->split_units) =
                (struct split_reference){skeleton.id, keep_path(facts, skeleton.dwo_name),
                                         keep_path(facts, skeleton.directory)};
    }
    return true;
}

/* A .dwp file lists its units in a hash table, after a version and two other counts. */
static bool list_packaged_units(struct facts *facts, const struct debug_sections *sections,
                                struct error *error)
{
    struct cursor cursor = cursor_over(sections->bytes[DEBUG_CU_INDEX], sections->big_endian);

    cursor_skip(&cursor, 12);

    for (uint32_t slots = cursor_u32(&cursor); slots && !cursor.failed; slots--) {
        uint64_t id = cursor_u64(&cursor);

        if (id)
            hold_unit(facts, id);
    }
    return !cursor.failed || FAIL(error, ".debug_cu_index is truncated");
}

bool dwarf_facts_read(struct facts *facts, const struct elf_file *elf,
                      const struct symbol_set *symbols, const struct verify_settings *settings,
                      struct error *error)
{
    CLEANUP(debug_sections_deinit) struct debug_sections sections = {0};
    struct altlink link = elf_altlink(elf);

    facts->has_dwarf = elf_has_dwarf(elf);

    if (!debug_sections_load(&sections, elf, DEBUG_CODE_SECTIONS, error)) {
        if (error->code == ENOMEM)
            report_out_of_memory();
        return false;
    }
    if (!check_unit_headers(&sections, error))
        return false;

    if (facts->role == ROLE_SPLIT && sections.bytes[DEBUG_CU_INDEX].size)
        return list_packaged_units(facts, &sections, error);
    if (facts->role == ROLE_SPLIT)
        return list_split_units(facts, &sections, error);
    if (facts->role == ROLE_ALT || !facts->has_dwarf)
        return true;

    if (link.name.data) {
        facts->alt_name = arena_copy(&facts->names, link.name).data;
        facts->alt_id = build_id_of_bytes(link.build_id);
    }

    /* A skeleton keeps its split unit's addresses in .debug_addr. */
    if (sections.bytes[DEBUG_ADDR].size && !list_split_units(facts, &sections, error))
        return false;
    return coverage_measure(elf, symbols, &sections, settings->min_coverage, &facts->low_coverage,
                            error);
}
