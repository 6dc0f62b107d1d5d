#include "debuginfo/split.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/path.h"
#include "locate/locate.h"

/* The columns of a package's index. Version 2, from before DWARF 5, uses 8 for macros. */
#define PACKAGE_INFO 1
#define PACKAGE_ABBREV 3
#define PACKAGE_LOCATIONS 5
#define PACKAGE_STR_OFFSETS 6
#define PACKAGE_RNGLISTS 8
#define MOST_PACKAGE_COLUMNS 16

#define IN_THE_SAME_FILE UINT64_MAX /* in `dwo_files` */

bool split_unit_id(const struct entry_unit *unit, uint8_t wanted_type, uint64_t *id)
{
    Dwarf_Die root = unit->root;
    uint8_t type;

    if (unit->version < 5) {
        *id = die_number(&root, DW_AT_GNU_dwo_id, 0);
        return *id != 0;
    }
    return dwarf_cu_info(root.cu, NULL, &type, NULL, NULL, id, NULL, NULL) == 0 &&
           type == wanted_type;
}

bool skeleton_read(const struct entry_unit *unit, struct skeleton *skeleton)
{
    Dwarf_Die root = unit->root;

    if (!split_unit_id(unit, DW_UT_skeleton, &skeleton->id))
        return false;

    skeleton->dwo_name = die_string(&root, DW_AT_dwo_name, DW_AT_GNU_dwo_name);
    skeleton->directory = die_string(&root, DW_AT_comp_dir, 0);
    skeleton->base_address = unit->base_address;
    skeleton->addresses_offset = die_number(&root, DW_AT_addr_base, DW_AT_GNU_addr_base);
    skeleton->ranges_offset = die_number(&root, DW_AT_GNU_ranges_base, 0);
    return skeleton->dwo_name.data != NULL;
}

/* Opening a unit */

struct package_index {
    struct cursor cursor; /* just after the header */
    uint32_t columns, units, slots;
};

static struct package_index read_package_header(const struct debug_sections *package)
{
    struct package_index index = {cursor_over(package->bytes[DEBUG_CU_INDEX], package->big_endian),
                                  0, 0, 0};

    cursor_skip(&index.cursor, 4); /* version */
    index.columns = cursor_u32(&index.cursor);
    index.units = cursor_u32(&index.cursor);
    index.slots = cursor_u32(&index.cursor);
    return index;
}

static bool cut_from_package(struct split_unit *unit, const struct debug_sections *package,
                             uint64_t row, uint64_t entries_base)
{
    struct debug_sections *sections = &unit->sections;
    struct package_index index = read_package_header(package);
    uint64_t row_size = 4 * (uint64_t)index.columns;

    if (index.columns > MOST_PACKAGE_COLUMNS || row > index.units)
        return false;

    cursor_skip(&index.cursor, 12 * (uint64_t)index.slots);

    struct cursor kinds = index.cursor;
    struct cursor offsets = index.cursor;
    struct cursor sizes = index.cursor;

    cursor_skip(&offsets, row * row_size);
    cursor_skip(&sizes, (index.units + row) * row_size);

    *sections = (struct debug_sections){.big_endian = package->big_endian};
    sections->bytes[DEBUG_STR] = package->bytes[DEBUG_STR];

    for (uint32_t column = 0; column < index.columns; column++) {
        uint32_t kind = cursor_u32(&kinds);
        uint32_t offset = cursor_u32(&offsets);
        uint32_t size = cursor_u32(&sizes);
        enum debug_section which = kind == PACKAGE_INFO          ? DEBUG_INFO
                                   : kind == PACKAGE_ABBREV      ? DEBUG_ABBREV
                                   : kind == PACKAGE_STR_OFFSETS ? DEBUG_STR_OFFSETS
                                   : kind == PACKAGE_RNGLISTS    ? DEBUG_RNGLISTS
                                                                 : DEBUG_SECTION_COUNT;

        if (kind == PACKAGE_LOCATIONS)
            unit->locations_offset = offset;
        if (which != DEBUG_SECTION_COUNT)
            sections->bytes[which] = span_part(
                package->bytes[which], offset + (which == DEBUG_INFO ? entries_base : 0), size);
    }
    return !sizes.failed;
}

/* Completes the sections with what the skeleton's file holds for them, and finds the unit. */
static bool begin_unit(struct split_unit *unit, const struct debug_sections *main,
                       const struct skeleton *skeleton)
{
    struct span *bytes = unit->sections.bytes;
    struct error ignored;
    uint64_t offset = 0;
    uint64_t id;

    bytes[DEBUG_ADDR] = span_from(main->bytes[DEBUG_ADDR], skeleton->addresses_offset);
    bytes[DEBUG_RANGES] = span_from(main->bytes[DEBUG_RANGES], skeleton->ranges_offset);

    if (!dwarf_view_open(&unit->view, &unit->sections, &ignored))
        return false;

    do {
        offset = entry_unit_init(&unit->entries, &unit->view, offset);
        if (offset == 0)
            return false;
    } while (!split_unit_id(&unit->entries, DW_UT_split_compile, &id) || id != skeleton->id);

    unit->entries.is_split = true;
    unit->entries.base_address = skeleton->base_address;
    return true;
}

static bool open_in_dwo(struct split_unit *unit, const struct split_files *split,
                        const struct elf_file *dwo, const struct skeleton *skeleton)
{
    struct error ignored;

    unit->file = dwo;
    return debug_sections_load(&unit->sections, dwo, DEBUG_SPLIT_SECTIONS, &ignored) &&
           begin_unit(unit, split->main, skeleton);
}

/* The index has only the low 32 bits of where a unit lies. Its ID tells which 4 GiB hold it. */
static bool open_in_package(struct split_unit *unit, const struct split_files *split, uint64_t row,
                            const struct skeleton *skeleton)
{
    for (uint64_t base = 0; base < split->package.bytes[DEBUG_INFO].size;
         base += UINT64_C(1) << 32) {
        unit->file = split->package_file;
        if (cut_from_package(unit, &split->package, row, base) &&
            begin_unit(unit, split->main, skeleton))
            return true;
        split_unit_close(unit);
    }
    return false;
}

bool split_unit_open(struct split_unit *unit, const struct split_files *split,
                     const struct skeleton *skeleton)
{
    uint64_t row = number_map_get(&split->package_rows, skeleton->id);
    uint64_t dwo = number_map_get(&split->dwo_files, skeleton->id);

    *unit = (struct split_unit){0};

    if (row)
        return open_in_package(unit, split, row, skeleton);
    if (dwo == IN_THE_SAME_FILE)
        return open_in_dwo(unit, split, object_files_dwarf(split->files), skeleton);
    return dwo && open_in_dwo(unit, split, split->opened.items[dwo - 1], skeleton);
}

void split_unit_close(struct split_unit *unit)
{
    dwarf_view_close(&unit->view);
    debug_sections_deinit(&unit->sections);
}

/* Finding the files */

bool split_files_read_index(struct split_files *split, void (*visit)(void *argument, uint64_t id),
                            void *argument)
{
    struct package_index index = read_package_header(&split->package);
    struct cursor rows = index.cursor;

    cursor_skip(&rows, 8 * (uint64_t)index.slots);

    for (uint32_t slot = 0; slot < index.slots && !rows.failed; slot++) {
        uint64_t id = cursor_u64(&index.cursor);
        uint32_t row = cursor_u32(&rows);

        if (row)
            number_map_put(&split->package_rows, id, row);
        if (row && visit)
            visit(argument, id);
    }
    return !rows.failed;
}

static bool load_package(void *package, const struct elf_file *candidate, struct error *error)
{
    return debug_sections_load(package, candidate, DEBUG_SPLIT_SECTIONS, error);
}

static void find_package(struct split_files *split, uint64_t unit_id)
{
    const struct object_files *files = split->files;
    CLEANUP(place_list_deinit) struct place_list places = {0};
    AUTO_FREE char *name = must_format("%s.dwp", path_name(files->places.items[0].path));
    struct request request = {
        WANT_DWP,
        REACH_LOCAL,
        files->binary->build_id,
        name,
        .unit_id = unit_id,
        .referrer_places = &places,
        .accepts = load_package,
        .argument = &split->package,
    };

    for (size_t i = 0; i < files->places.count; i++)
        place_list_add(&places, files->places.items[i].root,
                       must_strdup(files->places.items[i].path));
    if (files->debug)
        place_list_add_file(&places, split->search->context, split->search->object_root,
                            files->debug->path);

    struct elf_file *package = locate_file(split->search, &request);

    if (package) {
        *ARRAY_PUSH(&split->opened) = package;
        split->package_file = package;
        split_files_read_index(split, NULL, NULL);
    }
}

struct wanted_unit {
    const struct split_files *split;
    const struct skeleton *skeleton;
};

static bool holds_unit(void *argument, const struct elf_file *candidate, struct error *error)
{
    const struct wanted_unit *wanted = argument;
    CLEANUP(split_unit_close) struct split_unit unit = {0};

    return open_in_dwo(&unit, wanted->split, candidate, wanted->skeleton) ||
           FAIL(error, "is from another build");
}

bool split_files_find(struct split_files *split, const struct skeleton *skeleton)
{
    struct request request = {
        .wanted = WANT_DWO,
        .name = skeleton->dwo_name.data,
        .compilation_directory = skeleton->directory.data,
        .unit_id = skeleton->id,
        .referrer_places = &split->files->places,
        .accepts = holds_unit,
        .argument = &(struct wanted_unit){split, skeleton},
    };

    const struct elf_file *own = object_files_dwarf(split->files);
    struct error ignored;

    if (elf_split_debug_section(own, DEBUG_INFO) && holds_unit(request.argument, own, &ignored)) {
        number_map_put(&split->dwo_files, skeleton->id, IN_THE_SAME_FILE);
        return true;
    }

    if (!split->package_sought)
        find_package(split, skeleton->id);
    split->package_sought = true;

    if (number_map_get(&split->package_rows, skeleton->id))
        return true;

    struct elf_file *dwo = locate_file(split->search, &request);

    if (dwo) {
        *ARRAY_PUSH(&split->opened) = dwo;
        number_map_put(&split->dwo_files, skeleton->id, split->opened.count);
    }
    return dwo != NULL;
}

void split_files_deinit(struct split_files *split)
{
    for (size_t i = 0; i < split->opened.count; i++)
        elf_file_close(split->opened.items[i]);
    free(split->opened.items);
    debug_sections_deinit(&split->package);
    number_map_deinit(&split->package_rows);
    number_map_deinit(&split->dwo_files);
}
