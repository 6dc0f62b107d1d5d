#include "debuginfo/dwarf_source.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/parallel.h"
#include "debuginfo/copies.h"
#include "debuginfo/patch_sites.h"
#include "debuginfo/rows.h"
#include "debuginfo/scope_details.h"

#define NO_LINE_TABLE UINT64_MAX
#define WORTH_THREADS 32
#define RESIDENT_INFO ((uint64_t)16 << 20)

struct dwarf_unit {
    uint64_t offset, line_table;
    bool unreadable, is_skeleton, has_split_file;
    struct skeleton skeleton;
};

struct dwarf_worker {
    struct dwarf_view view;
    struct skimmer skimmer;
    struct line_program program;
    struct scope_walker walker;
    struct range_list unit_ranges;
};

/* Touching a unit maps the pages around it, so a pass over the units would leave all resident. */
static void limit_resident_pages(const struct unit_source *source, size_t number)
{
    const struct dwarf_unit *units = source->units.items;

    if (number && units[number].offset / RESIDENT_INFO != units[number - 1].offset / RESIDENT_INFO)
        mapped_file_drop_pages(source->file, source->sections.bytes[DEBUG_INFO]);
}

static bool open_entries(struct unit_source *source, struct dwarf_worker *worker,
                         const struct dwarf_unit *unit, struct entry_unit *entries)
{
    struct error ignored;

    if (!worker->view.dwarf && !dwarf_view_open(&worker->view, &source->sections, &ignored))
        return false;

    return entry_unit_init(entries, &worker->view, unit->offset) != 0;
}

static bool read_line_program(struct unit_source *source, struct dwarf_worker *worker,
                              const struct dwarf_unit *unit, struct error *error)
{
    worker->program.options = (struct line_options){
        .relative_paths = source->variant & VARIANT_RELATIVE_PATHS,
        .skip_line_zero = source->variant & VARIANT_SKIP_LINE_ZERO,
    };

    if (unit->line_table != NO_LINE_TABLE)
        return line_program_read(&worker->program, &source->sections, unit->line_table, error);

    line_program_deinit(&worker->program);
    return true;
}

/* Reading one unit */

/* The names of a split unit would go with its sections. */
static void copy_names(struct unit *unit)
{
    for (size_t i = 0; i < unit->names.count; i++)
        unit->names.items[i] = arena_copy(&unit->storage, unit->names.items[i]);
}

bool dwarf_source_open_unit(struct unit_source *source, size_t number, unsigned worker,
                            struct entry_unit *entries, struct split_unit *split)
{
    const struct dwarf_unit *found = &source->units.items[number];

    if (!open_entries(source, &source->workers[worker], found, entries))
        return false;

    if (split && found->has_split_file &&
        split_unit_open(split, &source->split, &found->skeleton)) {
        split->entries.skeleton = entries->root.cu;
        *entries = split->entries;
    }
    return true;
}

static void add_variant(const struct unit_source *source, const struct dwarf_worker *worker)
{
    CLEANUP(file_table_deinit)
    struct file_table files = {&worker->view, {.options = worker->program.options}};

    if (source->variant & VARIANT_DETAILS)
        unit_add_scope_details(&worker->walker, &files);
    if (source->variant & VARIANT_SHORT_NAMES)
        unit_shorten_names(&worker->walker);
}

bool dwarf_source_read(struct unit_source *source, size_t number, unsigned worker_number,
                       struct unit *unit, struct error *error)
{
    struct dwarf_worker *worker = &source->workers[worker_number];
    const struct dwarf_unit *found = &source->units.items[number];
    struct unit_claim claim = {&source->code, &source->owners, (uint32_t)number + 1};
    CLEANUP(split_unit_close) struct split_unit split = {0};
    struct entry_unit entries;

    limit_resident_pages(source, number);
    if (!dwarf_source_open_unit(source, number, worker_number, &entries, &split))
        return FAIL(error, "unit at 0x%" PRIx64 ": unreadable", found->offset);
    if (!entries.is_split)
        entry_unit_skim(&entries, &worker->skimmer);

    worker->walker.keeps_entries =
        unit->wants_sites || source->variant & (VARIANT_DETAILS | VARIANT_SHORT_NAMES);

    bool whole = scope_walker_run(&worker->walker, &entries, &claim, unit, error);

    if (found->has_split_file && !entries.is_split)
        whole = FAIL(error, "its split part is unreadable");

    worker->program.keeps_statements = unit->wants_sites;
    if (!read_line_program(source, worker, found, error)) {
        worker->program.sequences.count = 0;
        whole = false;
    }

    struct text directory =
        entries.is_split ? found->skeleton.directory : die_string(&entries.root, DW_AT_comp_dir, 0);
    CLEANUP(unit_files_deinit) struct unit_files files = {&worker->program, directory, unit};

    if (unit->wants_sites) {
        copies_read_sites(&worker->walker, &files);
    } else {
        rows_join(&worker->walker, &files);
        patch_sites_describe(unit, source->code.symbols);
        add_variant(source, worker);
    }
    if (entries.is_split)
        copy_names(unit);

    if (whole && (worker->walker.name_too_long || files.path_too_long))
        whole = FAIL(error, "a name or a path is longer than the limit of %zu MiB",
                     LIMIT_NAME_LENGTH >> 20);
    if (!whole)
        error_set(error, error->code, "unit at 0x%" PRIx64 ": %s", found->offset, error->message);
    return whole;
}

const struct dwarf_view *dwarf_source_view(const struct unit_source *source)
{
    return &source->workers->view;
}

bool dwarf_source_is_split(const struct unit_source *source, size_t number)
{
    return source->units.items[number].has_split_file;
}

bool dwarf_source_walk_unit(struct unit_source *source, size_t number, struct entry_unit entries,
                            struct scope_walker *walker, struct unit *unit)
{
    struct unit_claim claim = {&source->code, &source->owners, (uint32_t)number + 1};
    struct error ignored;

    if (!entries.is_split)
        entry_unit_skim(&entries, &source->workers->skimmer);
    return scope_walker_run(walker, &entries, &claim, unit, &ignored);
}

/* Finding which unit owns each vaddr */

static void list_units(struct unit_source *source)
{
    Dwarf *dwarf = source->workers[0].view.dwarf;
    size_t size = source->sections.bytes[DEBUG_INFO].size;
    Dwarf_Off offset = 0;
    Dwarf_Off next;
    Dwarf_Half version;
    struct error error;

    while (dwarf_next_unit(dwarf, offset, &next, NULL, &version, NULL, NULL, NULL, NULL, NULL) ==
               0 &&
           next > offset && next <= size) {
        if (dwarf_version_check(version, &error)) {
            *ARRAY_PUSH(&source->units) = (struct dwarf_unit){.offset = offset};
            limit_resident_pages(source, source->units.count - 1);
        } else if (!source->damage.message[0]) {
            error_set(&source->damage, error.code, "unit at 0x%" PRIx64 ": %s", offset,
                      error.message);
        }
        offset = next;
    }

    /* A few bytes may be padding. */
    if (size - offset >= 8)
        error_set(&source->damage, 0, ".debug_info is malformed from 0x%" PRIx64, offset);
    source->unit_count = source->units.count;
}

/* A unit need not say what it covers: then its line table does. */
static bool add_line_ranges(struct unit_source *source, struct dwarf_worker *worker,
                            const struct dwarf_unit *unit)
{
    const struct line_program *program = &worker->program;
    struct error ignored;

    if (!read_line_program(source, worker, unit, &ignored))
        return false;

    for (size_t i = 0; i < program->sequences.count; i++)
        *ARRAY_PUSH(&worker->unit_ranges) = (struct range){
            .start = program->sequences.items[i].start, .end = program->sequences.items[i].end};
    return true;
}

static bool add_unit_ranges(struct unit_source *source, struct dwarf_worker *worker,
                            struct dwarf_unit *unit)
{
    struct entry_unit entries;
    struct entry entry;
    Dwarf_Attribute line_table;

    if (!open_entries(source, worker, unit, &entries) || !entry_read(&entries.root, &entry))
        return false;

    int tag = dwarf_tag(&entries.root);
    bool has_ranges = entry.ranges.code || entry.high_pc.code;

    if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit && !has_ranges)
        return true;

    unit->line_table = NO_LINE_TABLE;
    if (dwarf_attr(&entries.root, DW_AT_stmt_list, &line_table))
        unit->line_table = attribute_offset(line_table);

    unit->is_skeleton = skeleton_read(&entries, &unit->skeleton);
    if (!has_ranges)
        return add_line_ranges(source, worker, unit);

    /* Strict DWARF 2 has no lists, so a unit gives one range, whatever other sections it has. */
    if (entries.version == 2 && !entry.ranges.code)
        add_line_ranges(source, worker, unit);
    return entry_add_ranges(&entries, &entries.root, &entry, &worker->unit_ranges);
}

/*
 * Of the units that hold a copy of an inline function, the linker kept the first one's, yet points
 * the others' ranges at it too. Where their code was laid out otherwise, those cut through symbols.
 */
static uint64_t claim_priority(const struct unit_source *source, struct range range, size_t number)
{
    uint64_t misfit = live_code_cuts_symbol(&source->code, range.start) ||
                      live_code_cuts_symbol(&source->code, range.end);
    uint64_t size = MIN_OF(range.end - range.start, INT32_MAX);

    return ~(misfit << 63 | size << 32 | number);
}

static void survey_unit(void *context, size_t number, unsigned worker_number)
{
    struct unit_source *source = context;
    struct dwarf_worker *worker = &source->workers[worker_number];
    struct range_list *ranges = &worker->unit_ranges;
    size_t first = ranges->count;
    size_t kept = first;

    limit_resident_pages(source, number);
    source->units.items[number].unreadable =
        !add_unit_ranges(source, worker, &source->units.items[number]);

    for (size_t i = kept; i < ranges->count; i++) {
        struct range range = ranges->items[i];

        if (live_code_holds(&source->code, range.start, range.end))
            ranges->items[kept++] =
                (struct range){range.start + source->code.shift, range.end + source->code.shift,
                               claim_priority(source, range, number), (uint32_t)number + 1};
    }
    ranges->count = kept;
    patch_sites_claim(ranges, first, source->code.symbols);
}

static void find_owners(struct unit_source *source)
{
    struct range_list *all = &source->workers[0].unit_ranges;

    parallel_for_if(source->units.count >= WORTH_THREADS, source->units.count, survey_unit, source);

    for (unsigned i = 1; i < source->worker_count; i++) {
        const struct range_list *ranges = &source->workers[i].unit_ranges;

        for (size_t j = 0; j < ranges->count; j++)
            *ARRAY_PUSH(all) = ranges->items[j];
    }
    steps_from_ranges(&source->owners, all);

    for (size_t i = 0; i < source->units.count && !source->damage.message[0]; i++) {
        if (source->units.items[i].unreadable)
            error_set(&source->damage, 0, "unit at 0x%" PRIx64 ": unreadable",
                      source->units.items[i].offset);
    }
}

static void find_split_files(struct unit_source *source)
{
    const char *first_missing = NULL;
    size_t missing = 0;

    for (size_t i = 0; i < source->units.count; i++) {
        struct dwarf_unit *unit = &source->units.items[i];

        unit->has_split_file =
            unit->is_skeleton && split_files_find(&source->split, &unit->skeleton);
        if (unit->is_skeleton && !unit->has_split_file && missing++ == 0)
            first_missing = unit->skeleton.dwo_name.data;
    }

    source->incomplete = missing > 0;
    if (missing)
        search_warn(source->split.search,
                    "%s: %s%s not found, nor a .dwp; that code has lines but no inline frames",
                    source->split.files->binary->path, first_missing,
                    missing > 1 ? " and other .dwo files were" : " was");
}

static void close_dwarf(struct unit_source *source)
{
    for (unsigned i = 0; i < source->worker_count; i++) {
        struct dwarf_worker *worker = &source->workers[i];

        dwarf_view_close(&worker->view);
        skimmer_deinit(&worker->skimmer);
        line_program_deinit(&worker->program);
        scope_walker_deinit(&worker->walker);
        free(worker->unit_ranges.items);
    }

    split_files_deinit(&source->split);
    live_code_deinit(&source->code);
    debug_sections_deinit(&source->sections);
    free(source->units.items);
    free(source->workers);
}

bool dwarf_source_init(struct unit_source *source, const struct object_files *files,
                       const struct symbol_set *symbols, struct search *search, unsigned sections,
                       struct error *error)
{
    const struct elf_file *elf = object_files_dwarf(files);

    source->file = &elf->mapping;
    source->close_dwarf = close_dwarf;
    source->split = (struct split_files){&source->sections, files, search};
    source->worker_count = source_worker_count();
    source->workers = must_calloc(source->worker_count, sizeof *source->workers);

    if (!debug_sections_load(&source->sections, elf, sections, error) ||
        !debug_sections_load_alt(&source->sections, files->alt, DEBUG_CODE_SECTIONS, error) ||
        !dwarf_view_open(&source->workers[0].view, &source->sections, error))
        return false;

    live_code_init(&source->code, elf, symbols, files->debug ? files->debug_shift : 0);
    list_units(source);
    find_owners(source);
    find_split_files(source);
    return true;
}
