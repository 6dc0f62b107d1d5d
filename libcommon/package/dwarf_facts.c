#include "package/dwarf_facts.h"

#include <dwarf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/report.h"
#include "debuginfo/split.h"
#include "elf/build_id.h"
#include "elf/notes.h"
#include "package/coverage.h"
#include "package/dwarf_check.h"

#define LONGEST_PATH 4096

static const char *keep_path(struct facts *facts, struct text path)
{
    return path.data ? arena_copy(&facts->names, text_head(path, LONGEST_PATH)).data : NULL;
}

static void hold_unit(void *argument, uint64_t id)
{
    struct facts *facts = argument;

    *ARRAY_PUSH(&facts->held_unit_list) = id;
    number_map_put(&facts->held_units, id, 1);
}

/* libdw refuses an offset at the end of the section, where no addresses are left. */
static uint64_t address_bytes_of(struct entry_unit *skeleton, const struct debug_sections *sections)
{
    Dwarf_Attribute attribute;
    Dwarf_Word base = 0;

    if ((dwarf_attr(&skeleton->root, DW_AT_addr_base, &attribute) ||
         dwarf_attr(&skeleton->root, DW_AT_GNU_addr_base, &attribute)) &&
        dwarf_formudata(&attribute, &base) != 0)
        return 0;
    return span_from(sections->bytes[DEBUG_ADDR], base).size;
}

/* Lists the split units that the file holds, or else those that its skeletons stand for. */
static bool list_split_units(struct facts *facts, const struct debug_sections *sections,
                             struct error *error)
{
    CLEANUP(dwarf_view_close) struct dwarf_view view = {0};
    struct entry_unit unit;
    struct skeleton skeleton;

    if (!dwarf_view_open(&view, sections, error))
        return false;

    for (uint64_t offset = 0, id; (offset = entry_unit_init(&unit, &view, offset));) {
        if (facts->role == ROLE_SPLIT && split_unit_id(&unit, DW_UT_split_compile, &id))
            hold_unit(facts, id);
        else if (facts->role != ROLE_SPLIT && skeleton_read(&unit, &skeleton))
            *ARRAY_PUSH(&facts->split_units) = (struct split_reference){
                skeleton.id, keep_path(facts, skeleton.dwo_name),
                keep_path(facts, skeleton.directory), address_bytes_of(&unit, sections)};
    }
    return true;
}

/* `id` is that of the one split unit among them, or 0. */
static bool check_split_entries(struct facts *facts, const struct debug_sections *sections,
                                uint64_t id, struct error *error)
{
    struct shared_extent needed = {0};

    if (!entries_check(sections, ENTRIES_SPLIT, &needed, error))
        return false;
    if (id)
        number_map_put(&facts->held_units, id, needed.addresses + 1);
    return true;
}

static bool read_dwo(struct facts *facts, const struct debug_sections *sections,
                     struct error *error)
{
    if (!list_split_units(facts, sections, error))
        return false;
    return check_split_entries(
        facts, sections, facts->held_unit_list.count == 1 ? facts->held_unit_list.items[0] : 0,
        error);
}

static bool read_alt(struct facts *facts, const struct debug_sections *sections,
                     const struct verify_settings *settings, struct error *error)
{
    struct span strings = sections->bytes[DEBUG_STR];

    facts->alt_extent = (struct shared_extent){sections->bytes[DEBUG_INFO].size, strings.size};
    if (settings->checks_sources)
        buffer_add(&facts->strings, strings.data, strings.size);

    return entries_check(sections, ENTRIES_LINKED, &(struct shared_extent){0}, error) &&
           dwarf_check_file_tables(sections, error);
}

static bool read_packaged_units(struct facts *facts, const struct debug_sections *sections,
                                struct error *error)
{
    static const struct debug_sections no_sections;
    struct split_files split = {.main = &no_sections, .package = *sections};
    bool sound = split_files_read_index(&split, hold_unit, facts) ||
                 FAIL(error, ".debug_cu_index is truncated");

    for (size_t i = 0; sound && i < facts->held_unit_list.count; i++) {
        CLEANUP(split_unit_close) struct split_unit unit = {0};
        struct skeleton skeleton = {facts->held_unit_list.items[i]};

        if (split_unit_open(&unit, &split, &skeleton))
            sound = check_split_entries(facts, &unit.sections, skeleton.id, error);
        else
            sound = FAIL(error, "split unit %" PRIx64 ": malformed entries", skeleton.id);
    }

    number_map_deinit(&split.package_rows);
    return sound;
}

static bool read_code(struct facts *facts, const struct elf_file *elf,
                      const struct symbol_set *symbols, const struct debug_sections *sections,
                      const struct verify_settings *settings, struct error *error)
{
    CLEANUP(live_code_deinit) struct live_code code;
    struct dwarf_summary summary = {
        .is_known_machine = elf->arch->machine != 0,
        .is_linked = elf->layout.type != ET_REL,
        .gdb_index = elf_named_section_bytes(elf, ".gdb_index"),
        .sources = settings->checks_sources ? &facts->sources : NULL,
    };

    live_code_init(&code, elf, symbols, 0);

    bool sound = !facts->has_dwarf || dwarf_check_code(sections, &code, &summary, error);

    if (sound)
        function_list_fill(&facts->functions, elf, facts->toolchain, &code, &summary.lined);
    if (sound && facts->has_dwarf)
        facts->low_coverage = coverage_shortfall(
            &facts->functions, &summary.lined, settings->min_coverage, "resolve to a line", false);
    if (facts->toolchain != TOOLCHAIN_GO)
        facts->source = keep_path(facts, summary.source);

    if (sound && facts->functions.count == 0)
        facts->lined = summary.lined;
    else
        free(summary.lined.items);
    return sound;
}

static bool check_entries(struct facts *facts, const struct elf_file *elf,
                          const struct debug_sections *sections, struct error *error)
{
    enum entry_home home = elf->layout.type == ET_REL ? ENTRIES_OBJECT : ENTRIES_LINKED;

    if (!entries_check(sections, home, &facts->alt_extent, error))
        return false;
    return facts->alt_name || (!facts->alt_extent.entries && !facts->alt_extent.strings) ||
           FAIL(error, "its entries refer to a dwz file, but it has no .gnu_debugaltlink");
}

bool dwarf_facts_read(struct facts *facts, const struct elf_file *elf,
                      const struct symbol_set *symbols, const struct verify_settings *settings,
                      struct error *error)
{
    CLEANUP(debug_sections_deinit) struct debug_sections sections = {0};
    struct altlink link = elf_altlink(elf);
    unsigned wanted =
        DEBUG_ALL_SECTIONS | 1U << DEBUG_LOC | 1U << DEBUG_LOCLISTS | 1U << DEBUG_ARANGES;

    facts->has_dwarf = elf_has_dwarf(elf);

    if (link.name.data && facts->has_dwarf && facts->role != ROLE_ALT) {
        facts->alt_name = arena_copy(&facts->names, link.name).data;
        facts->alt_id = build_id_of_bytes(link.build_id);
    }

    if (!debug_sections_load(&sections, elf, wanted, error)) {
        if (error->code == ENOMEM)
            report_out_of_memory();
        return false;
    }
    if (!dwarf_check_versions(&sections, error))
        return false;

    if (facts->role == ROLE_SPLIT && sections.bytes[DEBUG_CU_INDEX].size)
        return read_packaged_units(facts, &sections, error);
    if (facts->role == ROLE_SPLIT)
        return read_dwo(facts, &sections, error);
    if (facts->role == ROLE_ALT)
        return read_alt(facts, &sections, settings, error);
    if (facts->has_dwarf && !check_entries(facts, elf, &sections, error))
        return false;

    /* A skeleton keeps its split unit's addresses in .debug_addr. */
    if (facts->has_dwarf && sections.bytes[DEBUG_ADDR].size &&
        !list_split_units(facts, &sections, error))
        return false;
    return read_code(facts, elf, symbols, &sections, settings, error);
}
