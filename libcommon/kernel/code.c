#include "kernel/code.h"

#include <gelf.h>
#include <unistd.h>

#include "base/path.h"
#include "base/setting.h"
#include "space/kernel_bias.h"

#define KCORE_PATH "/proc/kcore"

/* A function, in the numbers of the index or of the list that named it. */
struct function_place {
    uint64_t start, size;
    struct kallsyms *table; /* NULL for the index */
};

void function_code_deinit(struct function_code *code)
{
    buffer_deinit(&code->bytes);
}

static bool find_function(struct kernel *kernel, const char *name, size_t match,
                          struct function_place *place)
{
    struct module *binary = kernel_object(kernel, NULL).binary;
    struct symbol_extent extent;
    struct kernel_symbol symbol;
    struct error ignored;
    size_t position = 0;

    do {
        if (!kernel_symbol_named(binary, NULL, text_of(name), &position, &symbol, &ignored) ||
            !symbol.entry.name.data)
            return false;
    } while (match--);

    if (!kernel_symbol_extent(binary, &symbol, 0, &extent, &ignored))
        return false;
    if (symbol.listed && extent.is_open)
        extent.size = UINT64_MAX;

    *place = (struct function_place){symbol.entry.vaddr,
                                     symbol.entry.size ? symbol.entry.size : extent.size,
                                     symbol.listed ? listing_of(binary)->table : NULL};
    return true;
}

size_t kernel_function_count(struct kernel *kernel, const char *name)
{
    struct function_place place;
    size_t count = 0;

    while (find_function(kernel, name, count, &place))
        count++;
    return count;
}

static bool take_bytes(struct function_code *code, struct span bytes, uint16_t machine,
                       uint64_t size)
{
    code->bytes.size = 0;
    buffer_add(&code->bytes, bytes.data, MIN_OF(bytes.size, size));
    code->machine = machine;
    return code->bytes.size > 0;
}

/* Where a listed symbol lies in an image. The two may count from different places. */
static struct span bytes_in_image(const struct kernel_image *image, struct kallsyms *table,
                                  uint64_t address)
{
    const struct ksym *start = kallsyms_core_symbol(table, "_text");
    uint64_t anchor;

    if (!table->anchor)
        return (struct span){0};

    if (image->elf) {
        if (!kernel_start_vaddr(image->elf, text_of(table->anchor), &anchor))
            return (struct span){0};
        return elf_bytes_from(image->elf, address - table->anchor_address + anchor);
    }

    if (start)
        return span_from(image->bytes, address - start->address);
    if (kernel_image_stext_offset(image, &anchor))
        return span_from(image->bytes, address - table->anchor_address + anchor);
    return (struct span){0};
}

/* A stripped image has no symbols to compare, but its sections start at some. */
static bool table_fits_image(const struct kernel_image *image, struct kallsyms *table)
{
    const struct ksym *symbol = kallsyms_core_symbol(table, "_sinittext");
    const struct elf_section *section =
        image->elf ? layout_find_section(&image->elf->layout, ".init.text") : NULL;
    uint64_t anchor;

    return !symbol || !section || !table->anchor ||
           !kernel_start_vaddr(image->elf, text_of(table->anchor), &anchor) ||
           symbol->address - table->anchor_address == section->vaddr - anchor;
}

static bool read_image(struct kernel *kernel, const struct kernel_image *image,
                       struct function_place place, struct function_code *code, struct error *error)
{
    struct module *binary = kernel_binary(kernel);
    struct span bytes = {0};
    uint64_t start;

    if (place.table && !table_fits_image(image, place.table))
        return FAIL(error, "the image is not the kernel that kallsyms lists");

    if (place.table)
        bytes = bytes_in_image(image, place.table, place.start);
    else if (image->elf)
        bytes = elf_bytes_from(image->elf, place.start);
    else if (image_symbol_vaddr(binary, text_of("_text"), &start))
        bytes = span_from(image->bytes, place.start - start);

    if (!take_bytes(code, bytes, image->machine, place.size))
        return FAIL(error, "it cannot be found in the image");
    return kernel_image_check_intact(image, error);
}

static bool read_vmlinux(struct kernel *kernel, struct function_place place,
                         struct function_code *code, struct error *error)
{
    CLEANUP(kernel_image_deinit) struct kernel_image image = {0};
    const char *path = kernel_vmlinux(kernel);

    if (!path)
        return FAIL(error, "no vmlinux was found");
    return kernel_image_open(&image, path, error) && read_image(kernel, &image, place, code, error);
}

static void end_handle(Elf **handle)
{
    elf_end(*handle);
}

/* It claims to be terabytes long, and cannot be mapped. */
static bool read_kcore(struct kernel *kernel, struct function_place place,
                       struct function_code *code, struct error *error)
{
    AUTO_FREE char *path = path_in_root(kernel->context->settings.root, KCORE_PATH);
    uint64_t slide = 0;
    struct stat status;

    if (!kernel->has_system || place.table == &kernel->system_map || !kernel_is_same_boot(kernel))
        return FAIL(error, "it is not running");
    if (!place.table && !kernel_slide(kernel, &slide, error))
        return false;

    AUTO_CLOSE int descriptor = file_open_regular(path, &status, error);

    if (descriptor < 0)
        return false;
    elf_version(EV_CURRENT);

    CLEANUP(end_handle) Elf *handle = elf_begin(descriptor, ELF_C_READ, NULL);
    uint8_t bytes[4096];
    GElf_Ehdr header;
    GElf_Phdr segment;

    for (int i = 0; gelf_getehdr(handle, &header) && gelf_getphdr(handle, i, &segment); i++) {
        uint64_t distance = place.start + slide - segment.p_vaddr;

        if (segment.p_type != PT_LOAD || distance >= segment.p_filesz)
            continue;

        size_t size = MIN_OF(MIN_OF(place.size, sizeof bytes), segment.p_filesz - distance);
        ssize_t got = pread(descriptor, bytes, size, (off_t)(segment.p_offset + distance));

        if (got < 0)
            return FAIL_ERRNO(error, path);
        if (take_bytes(code, (struct span){bytes, (size_t)got}, header.e_machine, size))
            return true;
    }
    return FAIL(error, "%s: does not hold it", path);
}

static bool read_dump(struct kernel *kernel, struct function_place place,
                      struct function_code *code, struct error *error)
{
    uint8_t bytes[4096];
    size_t size = MIN_OF(place.size, sizeof bytes);

    return kernel->source->read_memory(kernel,
                                       place.start + (place.table ? 0 : kernel->request.slide),
                                       bytes, size, error) &&
           take_bytes(code, (struct span){bytes, size}, kernel->machine, size);
}

bool kernel_function_code(struct kernel *kernel, const char *name, size_t match, size_t limit,
                          struct function_code *code, struct error *error)
{
    struct error not_running;
    struct function_place place;

    if (!find_function(kernel, name, match, &place))
        return FAIL(error, "no such function");
    if (place.table && place.table->hidden)
        return kernel_fail_hidden(kernel, error);
    place.size = MIN_OF(place.size, limit);

    if (kernel->request.image && read_image(kernel, &kernel->named_image, place, code, error))
        return true;
    if (kernel->request.image && !kernel->has_system && !kernel_binary(kernel))
        return false;

    if (read_vmlinux(kernel, place, code, error) ||
        (kernel->request.dump ? read_dump : read_kcore)(kernel, place, code, &not_running))
        return true;

    const struct kernel_image *vmlinuz = kernel_vmlinuz(kernel);

    if (vmlinuz)
        return read_image(kernel, vmlinuz, place, code, error);
    return FAIL(error, "no image holds its code, and %s; give %s", not_running.message,
                setting_name(SETTING_FILE));
}
