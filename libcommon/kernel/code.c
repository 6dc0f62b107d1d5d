#include "kernel/code.h"

#include <gelf.h>
#include <unistd.h>

#include "base/path.h"
#include "base/setting.h"
#include "space/kernel_bias.h"

#define KCORE_PATH "/proc/kcore"

bool kernel_next_function(struct kernel *kernel, const char *name, size_t *position,
                          struct function_place *place)
{
    struct module *binary = kernel_object(kernel, NULL).binary;
    struct symbol_extent extent;
    struct kernel_symbol symbol;
    struct error ignored;

    if (!kernel_symbol_named(binary, NULL, text_of(name), position, &symbol, &ignored) ||
        !symbol.entry.name.data || !kernel_symbol_extent(binary, &symbol, 0, &extent, &ignored))
        return false;
    if (symbol.listed && extent.is_open)
        extent.size = UINT64_MAX;

    *place = (struct function_place){symbol.entry.vaddr,
                                     symbol.entry.size ? symbol.entry.size : extent.size,
                                     symbol.listed ? listing_of(binary)->table : NULL};
    return true;
}

/* Sets `bytes` if it can tell where a listed symbol lies in an image. False for another build. */
static bool find_listed(const struct kernel_image *image, struct kallsyms *table, uint64_t address,
                        struct span *bytes)
{
    const struct ksym *start = kallsyms_core_symbol(table, "_text");
    const struct ksym *init = kallsyms_core_symbol(table, "_sinittext");
    uint64_t anchor;

    if (!image->elf && start)
        *bytes = span_from(image->bytes, address - start->address);
    else if (!image->elf && table->anchor && kernel_image_stext_offset(image, &anchor))
        *bytes = span_from(image->bytes, address - table->anchor_address + anchor);
    if (!kernel_start_vaddr(image->elf, text_of(table->anchor), &anchor))
        return true;

    /* A stripped image has no symbols to compare, but its sections start at some. */
    const struct elf_section *section = layout_find_section(&image->elf->layout, ".init.text");
    uint64_t slide = table->anchor_address - anchor;

    *bytes = elf_bytes_from(image->elf, address - slide);
    return !init || !section || init->address - slide == section->vaddr;
}

static bool read_image(struct kernel *kernel, const struct kernel_image *image,
                       struct function_place place, struct function_code *code, struct error *error)
{
    struct span bytes = {0};
    uint64_t start;

    if (place.table) {
        if (!find_listed(image, place.table, place.start, &bytes))
            return FAIL(error, "the image is not the kernel that kallsyms lists");
    } else if (image->elf) {
        bytes = elf_bytes_from(image->elf, place.start);
    } else if (image_symbol_vaddr(kernel_binary(kernel), text_of("_text"), &start)) {
        bytes = span_from(image->bytes, place.start - start);
    }

    code->size = MIN_OF(bytes.size, place.size);
    code->machine = image->machine;
    if (code->size == 0)
        return FAIL(error, "it cannot be found in the image");

    memcpy(code->bytes, bytes.data, code->size);
    return kernel_image_check_intact(image, error);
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
    GElf_Ehdr header;
    GElf_Phdr segment;

    for (int i = 0; gelf_getehdr(handle, &header) && gelf_getphdr(handle, i, &segment); i++) {
        uint64_t distance = place.start + slide - segment.p_vaddr;

        if (segment.p_type != PT_LOAD || distance >= segment.p_filesz)
            continue;

        ssize_t got =
            pread(descriptor, code->bytes, MIN_OF(place.size, segment.p_filesz - distance),
                  (off_t)(segment.p_offset + distance));

        if (got < 0)
            return FAIL_ERRNO(error, path);

        code->size = (size_t)got;
        code->machine = header.e_machine;
        if (got > 0)
            return true;
    }
    return FAIL(error, "%s: does not hold it", path);
}

static bool read_dump(struct kernel *kernel, struct function_place place,
                      struct function_code *code, struct error *error)
{
    uint64_t address = place.start + (place.table ? 0 : kernel->request.slide);

    code->size = place.size;
    code->machine = kernel->machine;
    return kernel->source->read_memory(kernel, address, code->bytes, code->size, error);
}

bool kernel_function_code(struct kernel *kernel, struct function_place place,
                          struct function_code *code, struct error *error)
{
    CLEANUP(kernel_image_deinit) struct kernel_image vmlinux = {0};
    struct error not_running;

    if (place.table && place.table->hidden)
        return kernel_fail_hidden(kernel, error);
    place.size = MIN_OF(place.size, sizeof code->bytes);

    if (kernel->request.image && read_image(kernel, &kernel->named_image, place, code, error))
        return true;
    if (kernel->request.image && !kernel->has_system && !kernel_binary(kernel))
        return false;

    if (kernel_vmlinux(kernel) && kernel_image_open(&vmlinux, kernel->vmlinux_path, error) &&
        read_image(kernel, &vmlinux, place, code, error))
        return true;
    if ((kernel->request.dump ? read_dump : read_kcore)(kernel, place, code, &not_running))
        return true;

    const struct kernel_image *vmlinuz = kernel_vmlinuz(kernel);

    if (vmlinuz)
        return read_image(kernel, vmlinuz, place, code, error);
    return FAIL(error, "no image holds its code, and %s; give %s", not_running.message,
                setting_name(SETTING_FILE));
}
