/* elf-base -e FILE: between vaddrs and offsets, or with -m, through one mapping. */
#include <errno.h>
#include <inttypes.h>

#include "cli/messages.h"
#include "common/section_vaddr.h"
#include "elf-base/settings.h"
#include "kernel/image.h"
#include "space/bias.h"
#include "space/kernel_bias.h"

struct job {
    struct elf_file *plain;
    struct kernel_image image;
    const struct elf_file *elf; /* the plain file, or the vmlinux in the image */
    const struct elf_section *base;

    struct mapping mapping;
    bool is_kernel;
    uint64_t kernel_bias;
};

static _Noreturn void refuse_file(struct error *error)
{
    error_prefix(error, base_settings.file);
    cli_fatal(error);
}

static void job_init(struct job *job)
{
    const char *path = base_settings.file;
    struct error error;
    struct error ignored;

    *job = (struct job){.plain = elf_file_open(path, &error)};

    if (!job->plain && error.code == ENOEXEC && kernel_image_open(&job->image, path, &ignored))
        error_set(&error, 0, "%s: a kernel image without ELF headers; give its vmlinux", path);

    job->elf = job->plain ? job->plain : job->image.elf;
    if (!job->elf)
        cli_fatal(&error);

    if (job->elf->layout.type == ET_CORE)
        cli_usage_error("%s: a core dump; give it with --core", path);
    if (!base_settings.offsets)
        job->base = base_section(&job->elf->layout, path, base_settings.section);
}

static void job_deinit(struct job *job)
{
    elf_file_close(job->plain);
    kernel_image_deinit(&job->image);
}

static void set_object(const struct job *job, struct cell *cells)
{
    cells[BASE_PATH] = cell_string(base_settings.file);
    cells[BASE_BUILD_ID] = cell_string(job->elf->build_id);
}

static void set_vaddr(const struct elf_layout *layout, uint64_t vaddr, struct cell *cells)
{
    struct user_vaddr shown = vaddr_for_user(layout, vaddr);

    cells[BASE_VADDR] = cell_hex(shown.vaddr);
    cells[BASE_SECTION] = cell_string(shown.section);

    if (layout_section_at(layout, vaddr) || layout_segment_at(layout, vaddr))
        cells[BASE_KIND] = kind_cell(vaddr_is_code(layout, vaddr));
}

static bool name_the_file(bool succeeded, struct error *error)
{
    if (!succeeded)
        error_prefix(error, base_settings.file);
    return succeeded;
}

static bool translate_vaddr(void *context, uint64_t typed, struct cell *cells, struct error *error)
{
    const struct job *job = context;
    uint64_t vaddr;
    uint64_t offset;

    set_object(job, cells);
    cells[BASE_VADDR] = cell_hex(typed);
    if (!name_the_file(vaddr_from_user(job->base, typed, &vaddr, error), error))
        return false;

    set_vaddr(&job->elf->layout, vaddr, cells);
    if (!name_the_file(layout_vaddr_to_offset(&job->elf->layout, vaddr, &offset, error), error))
        return false;

    cells[BASE_OFFSET] = cell_hex(offset);
    return true;
}

static bool translate_offset(void *context, uint64_t offset, struct cell *cells,
                             struct error *error)
{
    const struct job *job = context;
    uint64_t vaddr;

    set_object(job, cells);
    cells[BASE_OFFSET] = cell_hex(offset);
    if (!name_the_file(layout_offset_to_vaddr(&job->elf->layout, offset, &vaddr, error), error))
        return false;

    set_vaddr(&job->elf->layout, vaddr, cells);
    return true;
}

void translate_in_file(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(job_deinit) struct job job;
    struct table table;
    struct error error;

    input_init(&input, operands, 0);
    job_init(&job);
    if (!layout_check_offsets(&job.elf->layout, &error))
        refuse_file(&error);

    const char *text = !base_settings.offsets           ? "vaddr,offset,kind"
                       : job.elf->layout.type == ET_REL ? "offset,vaddr,kind,section"
                                                        : "offset,vaddr,kind";

    table_init(&table, base_columns, text, "input,path,build_id,vaddr,section,offset,kind");
    translate_inputs(&input, &table, base_settings.offsets ? translate_offset : translate_vaddr,
                     &job);
}

/* Sets the cells that need no address, which may be NULL. */
static bool place_mapping(const struct job *job, const uint64_t *address, struct cell *cells,
                          struct placement *placement, struct error *error)
{
    const struct mapping *mapping = &job->mapping;

    set_object(job, cells);
    cells[BASE_START] = cell_hex(mapping->start);
    cells[BASE_LIMIT] = cell_hex(mapping->limit);

    if (address && !bias_is_already_applied(mapping) &&
        (*address < mapping->start || *address >= mapping->limit))
        return FAIL(error, "0x%" PRIx64 " is outside the mapping 0x%" PRIx64 "-0x%" PRIx64,
                    *address, mapping->start, mapping->limit);

    *placement = (struct placement){.bias = job->kernel_bias};
    if (!job->is_kernel && !bias_of_mapping(&job->elf->layout, mapping, address, placement, error))
        return false;

    cells[BASE_BIAS] = cell_hex(placement->bias);
    return true;
}

static bool find_vaddr(const struct job *job, uint64_t unbiased, uint64_t *vaddr,
                       struct error *error)
{
    const struct elf_layout *layout = &job->elf->layout;

    return vaddr_from_user(job->base, unbiased, vaddr, error) &&
           (!layout_find_segment(layout, PT_LOAD) || layout_segment_at(layout, *vaddr) ||
            FAIL(error, "vaddr 0x%" PRIx64 " is in no load segment", *vaddr));
}

static bool translate_address(void *context, uint64_t address, struct cell *cells,
                              struct error *error)
{
    const struct job *job = context;
    const struct elf_layout *layout = &job->elf->layout;
    struct placement placement;
    struct error ignored;
    uint64_t vaddr;
    uint64_t offset;

    cells[BASE_ADDRESS] = cell_hex(address);
    if (!place_mapping(job, &address, cells, &placement, error) ||
        !find_vaddr(job, address - placement.bias, &vaddr, error))
        return name_the_file(false, error);

    set_vaddr(layout, vaddr, cells);
    if (layout_vaddr_to_offset(layout, vaddr, &offset, &ignored))
        cells[BASE_OFFSET] = cell_hex(offset);
    return true;
}

static void print_bias(const struct job *job, const struct table *table)
{
    struct cell cells[BASE_COLUMN_COUNT] = {[BASE_OFFSET] = cell_hex(job->mapping.offset)};
    struct placement placement;
    struct error error;
    bool placed = name_the_file(place_mapping(job, NULL, cells, &placement, &error), &error);

    if (placed)
        cells[BASE_VADDR] = cell_hex(job->mapping.start - placement.bias);
    if (placed && (placement.segment || job->is_kernel))
        cells[BASE_KIND] = kind_cell(!placement.segment || placement.segment->flags & PF_X);
    print_record(table, cells, placed ? NULL : &error);
}

void translate_in_mapping(struct operands operands)
{
    const char *typed = base_settings.mapping;
    CLEANUP(job_deinit) struct job job;
    struct table table;
    struct error error;

    job_init(&job);
    if (!mapping_parse(text_of(typed), &job.mapping))
        cli_usage_error("--mapping: '%s' is not 'START-LIMIT [PERMS] OFFSET', in hexadecimal",
                        typed);
    if (job.mapping.start >= job.mapping.limit && !bias_is_already_applied(&job.mapping))
        cli_usage_error("--mapping: '%s' does not end after it starts", typed);

    job.is_kernel = base_settings.reloc_symbol || elf_is_kernel(job.elf);
    if (job.is_kernel && !bias_of_kernel_mapping(job.elf, &job.mapping, base_settings.reloc_symbol,
                                                 &job.kernel_bias, &error))
        refuse_file(&error);

    base_table_init(&table, operands.count == 0);

    if (operands.count == 0) {
        print_bias(&job, &table);
        return;
    }

    CLEANUP(input_deinit) struct input input;

    input_init(&input, operands, 0);
    translate_inputs(&input, &table, translate_address, &job);
}
