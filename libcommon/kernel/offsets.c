#include "kernel/offsets.h"

#include <errno.h>

#include "base/report.h"
#include "base/setting.h"
#include "kernel/state.h"

const char *offset_method_name(enum offset_method method)
{
    static const char *const names[] = {"any", "btf", "dwarf", "code"};

    return names[method];
}

static struct type_source *open_btf_bytes(struct span bytes, const char *name, struct error *error)
{
    struct type_source *source = bytes.size ? btf_types_open(bytes, error) : NULL;

    if (bytes.size && !source)
        error_prefix(error, name);
    if (source)
        report_note("%s: its BTF is used", name);
    return source;
}

static struct type_source *open_image_btf(const struct kernel_image *image, const char *name,
                                          struct error *error)
{
    if (!image)
        return NULL;

    struct span bytes =
        image->elf ? elf_named_section_bytes(image->elf, ".BTF") : btf_search(image->bytes);
    AUTO_TYPES struct type_source *source = open_btf_bytes(bytes, name, error);

    return kernel_image_check_intact(image, error) ? take_pointer(&source) : NULL;
}

static struct type_source *open_btf(struct kernel *kernel, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    CLEANUP(kernel_image_deinit) struct kernel_image vmlinux = {0};
    struct type_source *source = NULL;
    struct error ignored;

    error_set(error, ENOENT, "no BTF was found");

    if (kernel->request.image)
        source = open_image_btf(&kernel->named_image, kernel->request.image, error);
    if (!source && kernel->has_system &&
        system_read(kernel->context->settings.root, KERNEL_BTF_PATH, &bytes, &ignored))
        source = open_btf_bytes(buffer_span(&bytes), KERNEL_BTF_PATH, error);

    if (!source && kernel->source && kernel->source->read_btf &&
        kernel->source->read_btf(kernel, &bytes, &ignored))
        source = open_btf_bytes(buffer_span(&bytes), kernel->request.dump, error);

    /* Before vmlinux, which may mean a download of hundreds of megabytes. */
    if (!source)
        source = open_image_btf(kernel_vmlinuz(kernel), "vmlinuz", error);
    if (!source && kernel_vmlinux(kernel) &&
        kernel_image_open(&vmlinux, kernel->vmlinux_path, &ignored))
        source = open_image_btf(&vmlinux, kernel->vmlinux_path, error);
    return source;
}

struct type_source *kernel_types_try(struct kernel *kernel, enum offset_method method,
                                     struct error *error)
{
    return method == METHOD_BTF ? open_btf(kernel, error)
                                : dwarf_types_open(kernel->context, kernel_vmlinux(kernel), error);
}

struct type_source *kernel_types_open(struct kernel *kernel, enum offset_method method,
                                      struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer causes = {0};

    /* BTF has every type that DWARF has, so the first that there is has the last word. */
    for (enum offset_method each = METHOD_BTF; each < METHOD_CODE; each++) {
        if (method != METHOD_ANY && method != each)
            continue;

        struct type_source *types = kernel_types_try(kernel, each, error);

        if (types)
            return types;
        buffer_format(&causes, "%s%s", causes.size ? "; " : "", error->message);
    }

    error_set(error, 0, "%s: %s; give %s or %s", kernel_name(kernel), buffer_string(&causes),
              setting_name(SETTING_FILE), setting_name(SETTING_DEBUG_DIR));
    return NULL;
}

bool kernel_member_offset(struct type_source *types, struct text path, uint64_t *offset,
                          struct error *error)
{
    /* Every unit has it, and reading them all takes a second. */
    bool is_unique = text_starts_with(path, "task_struct.");
    bool found = member_offset(types, path, is_unique, offset, error);

    return (types->method != METHOD_DWARF || object_files_check_unchanged(&types->files, error)) &&
           found;
}
