#include "kernel/recording.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/report.h"
#include "base/setting.h"
#include "elf/build_id.h"
#include "kernel/kallsyms_cache.h"
#include "kernel/state.h"
#include "locate/locate.h"

/* Where perf does not know the end of the code, it gives a round size, or a vast one. */
#define ROUND_SIZE (UINT64_C(1) << 20)
#define LARGEST_IMAGE (UINT64_C(256) << 20)

struct recorded_kernel {
    struct kernel_recording recording;

    /* The image's functions, when there is no vmlinux. */
    struct kernel_functions code;
    struct module *code_module;

    struct kallsyms *list; /* the kernel's table, while it is sought */
    bool list_is_proven;
    uint64_t list_anchor;

    struct error failure;
    bool is_refused;
};

/* Symbol lists */

static bool read_list(struct kallsyms *list, const char *path, bool is_typed, struct error *error)
{
    kallsyms_deinit(list);
    return kallsyms_read_file(list, path, is_typed, KALLSYMS_WHOLE, error) &&
           (!list->hidden || FAIL(error, "%s: its addresses " KALLSYMS_HIDDEN_CAUSE, path));
}

/* perf ends the kernel's mapping at one of these, by its release. */
static bool fits_code_size(struct recorded_kernel *recorded)
{
    static const char *const ends[] = {"_etext", "_edata", "_end"};
    uint64_t size = recorded->recording.code_size;

    if (size % ROUND_SIZE == 0 || size > LARGEST_IMAGE)
        return true;

    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const struct ksym *end = kallsyms_core_symbol(recorded->list, ends[i]);

        if (end ? end->address - recorded->list_anchor == size : i == 0)
            return true;
    }
    return false;
}

static bool refuse(struct recorded_kernel *recorded, const char *subject, const char *cause)
{
    const struct kernel_recording *recording = &recorded->recording;

    recorded->is_refused = true;
    return FAIL(&recorded->failure,
                "%s: is another kernel than the recording's, %s with build ID %s: %s; give its "
                "vmlinux by %s or %s, or its symbols by %s",
                subject, recording->release ? recording->release : "of unknown release",
                recording->build_id ? recording->build_id : "unknown", cause,
                setting_name(SETTING_VMLINUX), setting_name(SETTING_SEARCH),
                setting_name(SETTING_KALLSYMS));
}

/* Takes the list that has just been read, if it fits. */
static bool accept_list(struct recorded_kernel *recorded, const char *path, bool is_proven)
{
    struct kernel_recording *recording = &recorded->recording;
    const struct ksym *anchor = kallsyms_core_symbol(recorded->list, recording->anchor);

    if (!anchor)
        return FAIL(&recorded->failure, "%s: does not list %s, by which perf placed the kernel",
                    path, recording->anchor);

    recorded->list_anchor = anchor->address;
    if (!is_proven && !fits_code_size(recorded))
        return refuse(recorded, path, "its code has another size");

    recorded->list_is_proven = is_proven;
    report_note("%s: used", path);
    return true;
}

static bool try_list(struct recorded_kernel *recorded, const char *path, bool is_proven)
{
    struct error error;

    if (read_list(recorded->list, path, false, &error))
        return accept_list(recorded, path, is_proven);

    if (error.code != ENOENT && !recorded->is_refused)
        recorded->failure = error;
    return false;
}

static bool try_system(struct recorded_kernel *recorded, const char *root)
{
    struct kernel_recording *recording = &recorded->recording;
    struct error ignored;
    AUTO_FREE char *release = system_release(root);
    AUTO_FREE char *build_id = system_build_id(root, NULL, &ignored);
    AUTO_FREE char *path = path_in_root(root, KALLSYMS_PATH);
    bool is_proven = recording->build_id && build_id;

    if (is_proven && !build_id_matches(recording->build_id, build_id))
        return refuse(recorded, path, "its build ID differs");
    if (!is_proven && recording->release && release && strcmp(recording->release, release) != 0)
        return refuse(recorded, path, "its release differs");
    if (!try_list(recorded, path, is_proven))
        return false;

    if (!recording->anchor_address && !root && recording->is_of_this_boot)
        recording->anchor_address = recorded->list_anchor;

    /* A recording that was cut short says nothing of its kernel, but for where it lay. */
    return is_proven || (recording->release && release) ||
           recording->anchor_address == recorded->list_anchor ||
           refuse(recorded, path, "it lies elsewhere");
}

/* Nobody offered this machine's kernel, so that it is another is no fault of the input. */
static bool try_own_system(struct recorded_kernel *recorded)
{
    bool was_refused = recorded->is_refused;
    bool fits = try_system(recorded, NULL);

    recorded->is_refused = was_refused;
    return fits;
}

static bool try_saved_kallsyms(void *recorded, const char *path)
{
    return try_list(recorded, path, true);
}

static bool try_system_map(void *recorded, const char *path)
{
    return try_list(recorded, path, false);
}

static bool seek_list(struct recorded_kernel *recorded)
{
    struct kernel_recording *recording = &recorded->recording;
    struct context *context = recording->context;
    const char *root = context->settings.root;
    struct request copy = {WANT_KALLSYMS, .build_id = recording->build_id,
                           .release = recording->release};
    struct request map = {WANT_SYSTEM_MAP, .build_id = recording->build_id,
                          .release = recording->release};

    if (!recording->kallsyms)
        return (root && try_system(recorded, root)) || try_own_system(recorded) ||
               locate_path(context, &copy, try_saved_kallsyms, recorded) ||
               (recording->release && locate_path(context, &map, try_system_map, recorded));

    if (!read_list(recorded->list, recording->kallsyms, true, &recorded->failure)) {
        recorded->is_refused = true;
        return false;
    }
    if (!accept_list(recorded, recording->kallsyms, false))
        return false;

    if (!recording->anchor_address)
        recording->anchor_address = recorded->list_anchor;
    return true;
}

static bool read_table(struct kernel *kernel, struct kallsyms *table, struct error *error)
{
    struct recorded_kernel *recorded = kernel->source_state;

    recorded->list = table;
    if (seek_list(recorded)) {
        kernel->table_shift = recorded->recording.anchor_address - recorded->list_anchor;
        return true;
    }

    kallsyms_deinit(table);
    *error = recorded->failure;
    return false;
}

/* Modules */

void kernel_recording_add_module(struct kernel *kernel, const struct mapping *mapping)
{
    /* "/lib/modules/6.1.0/kernel/fs/xfs/xfs.ko.xz", or "[xfs]" when perf did not find the file. */
    struct text name = text_of(path_name(mapping->name.data));
    uint64_t base = mapping->start - mapping->offset;

    name = text_take_prefix(&name, "[") ? text_take_field(&name, ']') : text_take_field(&name, '.');
    kernel_forget_modules(kernel);
    if (kernel_module_name_is_valid(name))
        loaded_modules_add(&kernel->modules.loaded, name, base, mapping->limit - base,
                           mapping->build_id);
}

/* The kernel lays a module's code out in the order of its sections, and makes the PLT itself. */
static void place_sections(struct kernel *kernel, struct kernel_module *module)
{
    const struct elf_layout *layout = module_layout(module->binary);
    uint64_t start = 0;

    /* With neither a release nor a build ID, nothing shows that the file is the one that ran. */
    if (!kernel->request.image && !kernel->request.release && !kernel->request.build_id)
        return;

    for (size_t i = 0; i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];
        uint64_t align = MAX_OF(section->align, 1);

        if (!(section->flags & SHF_EXECINSTR) || text_starts_with(text_of(section->name), ".init"))
            continue;
        if (text_is(text_of(section->name), ".plt") || text_is(text_of(section->name), ".stubs"))
            return;

        start = (start + align - 1) / align * align;
        module->section_addresses[i] = module->loaded->base + start;
        start += section->size;
    }
}

/* The list was read later: a module may have been loaded again, and BPF programs replaced. */
static bool trusts_row(struct kernel *kernel, const struct ksym *row, uint64_t address)
{
    const struct loaded_module *mapped = kernel_loaded_module_at(kernel, address);

    if (kernel_module_is_generated(row->module))
        return false;
    if (mapped)
        return row->address >= mapped->base && strcmp(mapped->name, row->module) == 0;
    return kallsyms_distance(&kernel->table, row) > 0;
}

/* Opening */

bool recorded_kernel_check_files(const struct kernel_recording *recording, struct error *error)
{
    struct stat status;

    if (recording->kallsyms && stat(recording->kallsyms, &status) != 0)
        return FAIL_ERRNO(error, recording->kallsyms);
    return !recording->image || stat(recording->image, &status) == 0 ||
           FAIL_ERRNO(error, recording->image);
}

static void close_recording(void *state)
{
    struct recorded_kernel *recorded = state;

    module_release(recorded->code_module);
    kernel_functions_deinit(&recorded->code);
    free(recorded);
}

/* The cache may have them from another boot. */
static bool list_functions(struct kernel *kernel, struct recorded_kernel *recorded)
{
    const struct kernel_recording *recording = &recorded->recording;

    if (recording->kallsyms || !kallsyms_cache_load(&recorded->code, recording->context,
                                                    recording->build_id, recording->anchor)) {
        if (!kernel_table(kernel, NULL))
            return false;

        kernel_functions_build(&recorded->code, &kernel->table, recorded->list_anchor);
        if (recorded->list_is_proven)
            kallsyms_cache_store(&recorded->code, recording->context, recording->build_id,
                                 recording->anchor);
    }

    recorded->code_module =
        kernel_functions_open(recording->context, KERNEL_IMAGE_NAME, &recorded->code);
    return true;
}

static bool place_functions(struct kernel *kernel, struct space *space, uint64_t address)
{
    const struct recorded_kernel *recorded = kernel->source_state;
    uint64_t anchor = recorded->recording.anchor_address;
    uint64_t size = kernel_functions_size(&recorded->code);

    if (address - anchor >= size || anchor + size < anchor)
        return false;

    space_add_module(space, anchor, anchor + size, KERNEL_IMAGE_NAME, recorded->code_module, anchor)
        ->has_made_up_vaddrs = true;
    return true;
}

static void drop_binary(struct kernel *kernel)
{
    module_release_pointee(&kernel->binary);
    kernel->binary_attempt.made = true;
}

static bool open_image(struct kernel *kernel, struct recorded_kernel *recorded)
{
    const struct kernel_recording *recording = &recorded->recording;
    uint64_t vaddr;

    if (!recording->anchor_address)
        kernel_table(kernel, NULL);
    if (!recording->anchor_address) {
        recorded->is_refused = false;
        return FAIL(&recorded->failure,
                    "the kernel: where it lay was hidden from perf by kptr_restrict; give that "
                    "boot's /proc/kallsyms by %s",
                    setting_name(SETTING_KALLSYMS));
    }

    recorded->is_refused = !kernel_open_named_files(kernel, &recorded->failure);
    if (recorded->is_refused)
        return false;

    /* A release is weak proof, so then the list that the user named comes first. */
    if ((recording->image || recording->build_id || (recording->release && !recording->kallsyms)) &&
        kernel_binary(kernel) &&
        image_symbol_vaddr(kernel->binary, text_of(recording->anchor), &vaddr)) {
        kernel->request.has_slide = true;
        kernel->request.slide = recording->anchor_address - vaddr;
        return true;
    }

    drop_binary(kernel);
    return list_functions(kernel, recorded);
}

struct kernel *kernel_open_recording(const struct kernel_recording *recording,
                                     struct error *failure, bool *is_refused)
{
    static const struct kernel_source source = {.read_table = read_table,
                                                .place = place_functions,
                                                .place_sections = place_sections,
                                                .trusts_row = trusts_row,
                                                .close = close_recording};
    struct recorded_kernel *recorded = must_calloc(1, sizeof *recorded);
    struct kernel_request request = {recording->context, recording->image,
                                     .release = recording->release,
                                     .build_id = recording->build_id};
    struct kernel *kernel = kernel_create(&request);

    recorded->recording = *recording;
    error_set(&recorded->failure, 0, "the kernel: no symbols were found; give %s or %s",
              setting_name(SETTING_VMLINUX), setting_name(SETTING_KALLSYMS));

    kernel->source = &source;
    kernel->source_state = recorded;
    kernel->image_is_proven |= recording->build_id || !kernel->has_system;
    kernel->image_listing.kernel = kernel; /* empty: place_functions() serves instead */

    bool is_named = open_image(kernel, recorded);

    if (!is_named)
        drop_binary(kernel);

    *failure = is_named ? (struct error){0} : recorded->failure;
    *is_refused = !is_named && recorded->is_refused;
    return kernel;
}
