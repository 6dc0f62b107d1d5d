/*
 * The ELF objects in a core that does not list its files: qemu-user writes no NT_FILE note, and the
 * kernel drops a large one. What remains is the ELF headers that were dumped, the auxiliary vector,
 * which places the program, and the loader's list of libraries.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/report.h"
#include "base/setting.h"
#include "locate/judge.h"
#include "space/core.h"

#define MOST_HEADER_BYTES ((size_t)64 << 10)
#define MOST_OBJECTS 16384
#define MOST_SEGMENTS_EACH 64

struct loaded_object {
    char *name;           /* or NULL */
    struct elf_file *elf; /* its dumped headers, or its file; or NULL */
    uint64_t bias, dynamic;
    bool is_refused; /* a file of its name was found, and does not fit */
};

struct recovery {
    struct core *core;
    struct context *context;
    const char *executable;
    uint64_t page_size;

    struct {
        struct loaded_object *items;
        size_t count, capacity;
    } objects;
    size_t program; /* its position plus one */
};

static uint64_t read_word(const struct recovery *recovery, uint64_t address, size_t number)
{
    const struct elf_file *header = recovery->core->file.header;
    struct cursor cursor = elf_cursor(
        header, core_memory_from(recovery->core, address + number * elf_word_size(header)));

    return elf_read_word(header, &cursor);
}

/* The loader's own name lies in the program's text, which may not have been dumped. */
static char *read_path(const struct recovery *recovery, uint64_t address)
{
    struct span bytes = core_memory_from(recovery->core, address);

    if (!bytes.size && recovery->program) {
        const struct loaded_object *program = &recovery->objects.items[recovery->program - 1];

        bytes = elf_bytes_from(program->elf, address - program->bias);
    }

    struct text path = span_string(span_part(bytes, 0, MIN_OF(bytes.size, PATH_MAX)), 0);

    return path.size ? text_copy(path) : NULL;
}

static uint64_t dynamic_address(const struct elf_file *elf, uint64_t bias)
{
    const struct elf_segment *dynamic = layout_find_segment(&elf->layout, PT_DYNAMIC);

    return dynamic ? dynamic->vaddr + bias : 0;
}

/* True when it has code, and the core has a mapping that may execute at each end of that. */
static bool code_fits(const struct recovery *recovery, const struct elf_file *elf, uint64_t bias)
{
    const struct elf_file *header = recovery->core->file.header;
    bool has_code = false;

    if (elf->layout.machine != header->layout.machine || elf->is_64 != header->is_64 ||
        elf->layout.segment_count > MOST_SEGMENTS_EACH || bias % SMALLEST_PAGE ||
        (elf->layout.type == ET_EXEC && bias))
        return false;

    for (size_t i = 0; i < elf->layout.segment_count; i++) {
        const struct elf_segment *segment = &elf->layout.segments[i];

        if (segment->type != PT_LOAD || !(segment->flags & PF_X) || !segment->memory_size)
            continue;

        const struct dumped_range *first = core_range_at(recovery->core, segment->vaddr + bias);
        const struct dumped_range *last =
            core_range_at(recovery->core, segment->vaddr + segment->memory_size - 1 + bias);

        if (!first || !last || !(first->flags & last->flags & MAPPING_EXECUTE))
            return false;
        has_code = true;
    }
    return has_code;
}

static void add_dumped_headers(struct recovery *recovery)
{
    struct core *core = recovery->core;
    uint64_t vdso = core_auxiliary_value(core, AT_SYSINFO_EHDR);
    struct error ignored;

    for (size_t i = 0; i < core->memory.count && recovery->objects.count < MOST_OBJECTS; i++) {
        const struct dumped_range *range = &core->memory.items[i];
        struct span start = core_memory_from(core, range->start);

        /* A file that was read into the heap starts the same way. */
        if (range->start == vdso || !span_starts_with(start, ELFMAG, SELFMAG))
            continue;

        AUTO_ELF struct elf_file *elf = elf_file_open_span(
            span_part(start, 0, MIN_OF(start.size, MOST_HEADER_BYTES)), "headers", &ignored);
        const struct elf_segment *first = elf ? layout_find_segment(&elf->layout, PT_LOAD) : NULL;
        uint64_t bias = first ? range->start + first->offset - first->vaddr : 0;

        if (first && code_fits(recovery, elf, bias)) {
            uint64_t dynamic = dynamic_address(elf, bias);

            *ARRAY_PUSH(&recovery->objects) =
                (struct loaded_object){NULL, take_pointer(&elf), bias, dynamic};
        }
    }
}

struct fitting {
    const struct recovery *recovery;
    const struct loaded_object *library; /* NULL for the program */
};

static uint64_t bias_of(const struct fitting *fitting, const struct elf_file *elf)
{
    return fitting->library ? fitting->library->bias
                            : core_auxiliary_value(fitting->recovery->core, AT_ENTRY) - elf->entry;
}

/* Without dumped headers, all that can prove a file is that it fits the addresses. */
static bool fits_addresses(void *argument, const struct elf_file *elf, struct error *error)
{
    const struct fitting *fitting = argument;
    uint64_t bias = bias_of(fitting, elf);
    bool fits = fitting->library ? dynamic_address(elf, bias) == fitting->library->dynamic
                                 : elf->layout.segment_count ==
                                       core_auxiliary_value(fitting->recovery->core, AT_PHNUM);

    return (fits && !elf->debug_only && code_fits(fitting->recovery, elf, bias)) ||
           FAIL(error, "does not fit the core's addresses");
}

static bool find_file(const struct recovery *recovery, bool is_program,
                      struct loaded_object *object)
{
    struct fitting fitting = {recovery, is_program ? NULL : object};
    struct evidence evidence = {object->name, .given = recovery->executable, .fits = fits_addresses,
                                .argument = &fitting};
    CLEANUP(judgement_deinit) struct judgement judgement;

    if (!judge_file(recovery->context, &evidence, &judgement)) {
        object->is_refused = judgement.verdict == FILE_REFUSED;
        return false;
    }

    object->elf = take_pointer(&judgement.elf);
    object->bias = bias_of(&fitting, object->elf);
    object->dynamic = dynamic_address(object->elf, object->bias);
    return true;
}

static char *program_name(const struct recovery *recovery)
{
    const struct core *core = recovery->core;
    char *name = read_path(recovery, core_auxiliary_value(core, AT_EXECFN));
    struct text command = text_of(core->command);

    return name || !command.size ? name : text_copy(text_take_word(&command));
}

static void add_program(struct recovery *recovery)
{
    uint64_t entry = core_auxiliary_value(recovery->core, AT_ENTRY);
    const char *typed = recovery->executable;
    struct loaded_object program = {typed ? must_strdup(typed) : program_name(recovery)};

    for (size_t i = 0; i < recovery->objects.count; i++) {
        struct loaded_object *object = &recovery->objects.items[i];

        if (layout_segment_at(&object->elf->layout, entry - object->bias)) {
            object->name = program.name;
            recovery->program = i + 1;
            return;
        }
    }

    if (program.name && find_file(recovery, true, &program)) {
        *ARRAY_PUSH(&recovery->objects) = program;
        recovery->program = recovery->objects.count;
        return;
    }

    const struct dumped_range *text = core_range_at(recovery->core, entry);

    if (program.is_refused)
        report_warning("%s: is not the program that this core is of; not used", program.name);
    else
        report_warning("%s: lists no files, and its program was not found; give that with %s",
                       recovery->core->file.header->path, setting_name(SETTING_FILE));

    /* So that its code is known to be some file's. */
    if (text && program.name)
        *ARRAY_PUSH(&recovery->objects) = (struct loaded_object){program.name, NULL, text->start,
                                                                 text->start, program.is_refused};
    else
        free(program.name);
}

/* The loader leaves the address of its r_debug in the program's dynamic section. */
static uint64_t first_link_map(const struct recovery *recovery)
{
    uint64_t dynamic =
        recovery->program ? recovery->objects.items[recovery->program - 1].dynamic : 0;

    for (size_t i = 0; dynamic && i < 2 * SMALLEST_PAGE; i += 2) {
        uint64_t tag = read_word(recovery, dynamic, i);

        if (tag == DT_NULL)
            break;
        if (tag == DT_DEBUG)
            return read_word(recovery, read_word(recovery, dynamic, i + 1), 1);
    }
    return 0;
}

static void add_libraries(struct recovery *recovery)
{
    enum { LINK_BIAS, LINK_NAME, LINK_DYNAMIC, LINK_NEXT };
    CLEANUP(number_map_deinit) struct number_map by_dynamic = {0};
    const struct dumped_range *vdso =
        core_range_at(recovery->core, core_auxiliary_value(recovery->core, AT_SYSINFO_EHDR));
    uint64_t link = first_link_map(recovery);

    for (size_t i = 0; i < recovery->objects.count; i++)
        number_map_put(&by_dynamic, recovery->objects.items[i].dynamic, i + 1);

    for (size_t steps = 0; link && steps < MOST_OBJECTS;
         steps++, link = read_word(recovery, link, LINK_NEXT)) {
        struct loaded_object library = {
            .name = read_path(recovery, read_word(recovery, link, LINK_NAME)),
            .bias = read_word(recovery, link, LINK_BIAS),
            .dynamic = read_word(recovery, link, LINK_DYNAMIC),
        };
        uint64_t known = number_map_get(&by_dynamic, library.dynamic);
        const struct dumped_range *range = core_range_at(recovery->core, library.dynamic);

        if (known && !recovery->objects.items[known - 1].name) {
            recovery->objects.items[known - 1].name = library.name;
        } else if (known || !library.name || !range || range == vdso) {
            free(library.name);
        } else {
            find_file(recovery, false, &library);
            *ARRAY_PUSH(&recovery->objects) = library;
            number_map_put(&by_dynamic, library.dynamic, recovery->objects.count);
        }
    }
}

/* As the loader would have mapped it. */
static void map_segments(const struct recovery *recovery, const struct loaded_object *object,
                         struct mapping mapping, struct mapping_table *mappings)
{
    uint64_t page = recovery->page_size;

    /* The file that fitted is the one to use, wherever it is sought again. */
    mapping.build_id = object->elf->mapping.bytes.data ? object->elf->build_id : NULL;

    for (size_t i = 0; i < object->elf->layout.segment_count; i++) {
        const struct elf_segment *segment = &object->elf->layout.segments[i];

        mapping.start = (segment->vaddr + object->bias) & -page;
        mapping.limit = (segment->vaddr + object->bias + segment->file_size + page - 1) & -page;
        mapping.offset = segment->offset & -page;
        mapping.flags = MAPPING_HAS_PERMISSIONS | (segment->flags & (PF_R | PF_W | PF_X));

        if (segment->type == PT_LOAD && segment->file_size)
            mapping_table_add(mappings, mapping);
    }
}

/* With no file, it gets the code between its bias and its dynamic section, for the messages. */
static void map_unknown(const struct recovery *recovery, const struct loaded_object *object,
                        struct mapping mapping, struct mapping_table *mappings)
{
    const struct dumped_range *range = core_range_at(recovery->core, object->dynamic);

    for (size_t steps = 0; range && steps < MOST_SEGMENTS_EACH && range->start >= object->bias;
         steps++) {
        mapping.start = range->start;
        mapping.limit = range->limit;
        mapping.flags = range->flags | MAPPING_FILE_UNKNOWN;

        if (range->flags & MAPPING_EXECUTE)
            mapping_table_add(mappings, mapping);
        range = range == recovery->core->memory.items ? NULL : range - 1;
    }
}

void core_add_loaded_objects(struct core *core, struct context *context, const char *executable,
                             struct mapping_table *mappings)
{
    struct recovery recovery = {core, context, executable, core_auxiliary_value(core, AT_PAGESZ)};

    if (recovery.page_size < SMALLEST_PAGE || recovery.page_size & (recovery.page_size - 1))
        recovery.page_size = SMALLEST_PAGE;

    add_dumped_headers(&recovery);
    add_program(&recovery);
    add_libraries(&recovery);

    for (size_t i = 0; i < recovery.objects.count; i++) {
        struct loaded_object *object = &recovery.objects.items[i];
        AUTO_FREE char *name =
            object->name ? object->name : must_format("(object at 0x%" PRIx64 ")", object->bias);

        (object->elf ? map_segments : map_unknown)(
            &recovery, object, (struct mapping){.name = text_of(name)}, mappings);
        elf_file_close(object->elf);
    }
    free(recovery.objects.items);
}
