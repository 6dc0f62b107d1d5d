#include "kernel/recorded.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/report.h"
#include "elf/build_id.h"
#include "kernel/code_symbols.h"
#include "kernel/state.h"
#include "kernel/symbols.h"
#include "kernel/system.h"
#include "locate/candidates.h"

/* Where perf does not know the end of the code, it gives a round size, or a vast one. */
#define ROUND_SIZE (UINT64_C(1) << 20)
#define LARGEST_IMAGE (UINT64_C(256) << 20)

struct recorded_kernel {
    struct kernel_recording recording;
    struct kernel *kernel; /* for its files; or NULL */

    struct module *binary; /* borrowed from that; or NULL */
    uint64_t slide;
    struct code_symbols code;

    struct kallsyms list;
    bool has_sought_list, list_is_proven, list_is_of_same_boot;
    uint64_t list_anchor;

    struct error failure;
    bool is_refused;
};

/* Symbol lists */

static bool read_list(struct kallsyms *list, const char *path, bool is_typed, struct error *error)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;

    kallsyms_deinit(list);
    if (!(is_typed ? line_reader_open : line_reader_open_regular)(&reader, path, error) ||
        !kallsyms_read(list, &reader, KALLSYMS_WHOLE, error))
        return false;
    return !list->hidden || FAIL(error, "%s: its addresses " KALLSYMS_HIDDEN_CAUSE, path);
}

/* perf ends the kernel's mapping at one of these, by its release. */
static bool fits_code_size(struct recorded_kernel *recorded)
{
    static const char *const ends[] = {"_etext", "_edata", "_end"};
    uint64_t size = recorded->recording.code_size;

    if (size % ROUND_SIZE == 0 || size > LARGEST_IMAGE)
        return true;

    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const struct ksym *end = kallsyms_core_symbol(&recorded->list, ends[i]);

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
                "vmlinux by --vmlinux or --search, or its symbols by --kallsyms",
                subject, recording->release ? recording->release : "of unknown release",
                recording->build_id ? recording->build_id : "unknown", cause);
}

/* Takes the list that has just been read, if it fits. */
static bool accept_list(struct recorded_kernel *recorded, const char *path, bool is_proven)
{
    struct kernel_recording *recording = &recorded->recording;
    const struct ksym *anchor = kallsyms_core_symbol(&recorded->list, recording->anchor);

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

    if (read_list(&recorded->list, path, false, &error))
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

static bool try_copies(struct recorded_kernel *recorded, enum wanted wanted)
{
    const struct kernel_recording *recording = &recorded->recording;
    CLEANUP(search_deinit) struct search search = {recording->context};
    CLEANUP(candidates_deinit) struct candidates candidates = {0};
    struct request request = {wanted, .build_id = recording->build_id,
                              .release = recording->release};

    while (candidates_next(&candidates, &search, &request)) {
        for (size_t i = 0; i < candidates.count; i++) {
            const struct place *place = &candidates.items[i].place;
            AUTO_FREE char *path = path_in_root(place->root, place->path);

            if (try_list(recorded, path, wanted == WANT_KALLSYMS))
                return true;
        }
    }
    return false;
}

static bool seek_list(struct recorded_kernel *recorded)
{
    struct kernel_recording *recording = &recorded->recording;
    const char *root = recording->context->settings.root;

    if (!recording->kallsyms)
        return (root && try_system(recorded, root)) || try_system(recorded, NULL) ||
               try_copies(recorded, WANT_KALLSYMS) ||
               (recording->release && try_copies(recorded, WANT_SYSTEM_MAP));

    if (!read_list(&recorded->list, recording->kallsyms, true, &recorded->failure)) {
        recorded->is_refused = true;
        return false;
    }
    if (!accept_list(recorded, recording->kallsyms, false))
        return false;

    if (!recording->anchor_address)
        recording->anchor_address = recorded->list_anchor;
    return true;
}

/* NULL when there is none. */
static struct kallsyms *list_of(struct recorded_kernel *recorded)
{
    if (!recorded->has_sought_list && !seek_list(recorded))
        kallsyms_deinit(&recorded->list);

    recorded->has_sought_list = true;
    recorded->list_is_of_same_boot =
        recorded->list.count && recorded->list_anchor == recorded->recording.anchor_address;
    return recorded->list.count ? &recorded->list : NULL;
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

static bool open_binary(struct recorded_kernel *recorded)
{
    const struct kernel_recording *recording = &recorded->recording;
    uint64_t anchor_vaddr;

    /* With neither, it would be taken for the running kernel. */
    if (!recording->image && !recording->release && !recording->build_id)
        return false;

    struct kernel_request request = {recording->context, recording->image,
                                     .release = recording->release,
                                     .build_id = recording->build_id};

    recorded->kernel = kernel_open(&request, &recorded->failure);
    recorded->is_refused = !recorded->kernel;

    /* A release is weak proof, so then the list that the user named comes first. */
    if (!recorded->kernel || (recording->kallsyms && !recording->image && !recording->build_id))
        return false;

    struct module *binary = kernel_binary(recorded->kernel);

    if (!binary || !image_symbol_vaddr(binary, text_of(recording->anchor), &anchor_vaddr))
        return false;

    recorded->binary = binary;
    recorded->slide = recording->anchor_address - anchor_vaddr;
    return true;
}

static bool open_code_symbols(struct recorded_kernel *recorded)
{
    const struct kernel_recording *recording = &recorded->recording;

    if (!recording->kallsyms && code_symbols_load(&recorded->code, recording->context,
                                                  recording->build_id, recording->anchor))
        return true;
    if (!list_of(recorded))
        return false;

    code_symbols_from_list(&recorded->code, &recorded->list, recorded->list_anchor);
    if (recorded->list_is_proven)
        code_symbols_store(&recorded->code, recording->context, recording->build_id,
                           recording->anchor);
    return true;
}

struct recorded_kernel *recorded_kernel_open(const struct kernel_recording *recording)
{
    struct recorded_kernel *recorded = must_calloc(1, sizeof *recorded);
    struct error *failure = &recorded->failure;

    recorded->recording = *recording;
    if (!recording->anchor_address)
        list_of(recorded);

    if (!recorded->recording.anchor_address) {
        error_set(failure, 0,
                  "the kernel: where it lay was hidden from perf by kptr_restrict; give that "
                  "boot's /proc/kallsyms by --kallsyms");
        recorded->is_refused = false;
    } else if (open_binary(recorded) ||
               ((recorded->kernel || !recording->image) && open_code_symbols(recorded))) {
        failure->message[0] = '\0';
    } else if (!failure->message[0]) {
        error_set(failure, 0, "the kernel: no symbols were found; give --vmlinux or --kallsyms");
    }
    return recorded;
}

void recorded_kernel_close(struct recorded_kernel *recorded)
{
    if (!recorded)
        return;

    code_symbols_deinit(&recorded->code);
    kallsyms_deinit(&recorded->list);
    kernel_close(recorded->kernel);
    free(recorded);
}

const char *recorded_kernel_failure(const struct recorded_kernel *recorded, bool *is_refused)
{
    bool has_failed = !recorded->binary && !recorded->code.bytes.size;

    *is_refused = has_failed && recorded->is_refused;
    return has_failed ? recorded->failure.message : NULL;
}

/* Naming */

static bool name_in_binary(struct module *binary, uint64_t vaddr, struct kernel_name *name)
{
    const struct elf_section *section = layout_section_at(module_layout(binary), vaddr);
    struct error ignored;

    name->number = vaddr;
    name->is_vaddr = module_layout(binary)->type != ET_REL;

    return section && section->flags & SHF_EXECINSTR &&
           module_symbolize(binary, vaddr, &name->resolution, &ignored) &&
           image_symbol_at(binary, vaddr, &name->resolution.symbol, &ignored) &&
           name->resolution.symbol.name.data;
}

/* The kernel lays a module's code out in the order of its sections, and makes the PLT itself. */
static bool module_vaddr(const struct elf_layout *layout, uint64_t offset, uint64_t *vaddr)
{
    uint64_t start = 0;

    for (size_t i = 0; i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];
        uint64_t align = MAX_OF(section->align, 1);

        if (!(section->flags & SHF_EXECINSTR) || text_starts_with(text_of(section->name), ".init"))
            continue;
        if (text_is(text_of(section->name), ".plt") || text_is(text_of(section->name), ".stubs"))
            return false;

        start = (start + align - 1) / align * align;
        if (offset - start < section->size) {
            *vaddr = section->vaddr + offset - start;
            return true;
        }
        start += section->size;
    }
    return false;
}

/* "/lib/modules/6.1.0/kernel/fs/xfs/xfs.ko.xz", or "[xfs]" when perf did not find the file. */
static struct text module_name(const struct mapping *mapping)
{
    struct text name = text_of(path_name(mapping->name.data));

    return text_take_prefix(&name, "[") ? text_take_field(&name, ']') : text_take_field(&name, '.');
}

static bool name_in_module_file(struct recorded_kernel *recorded, const struct mapping *mapping,
                                uint64_t address, struct kernel_name *name)
{
    uint64_t vaddr;

    if (!recorded->kernel || !kernel_module_name_is_valid(module_name(mapping)))
        return false;

    struct module *binary =
        kernel_module_binary(recorded->kernel, kernel_module(recorded->kernel, module_name(mapping),
                                                             text_of(mapping->build_id)));

    return binary && module_vaddr(module_layout(binary), address - mapping->start, &vaddr) &&
           name_in_binary(binary, vaddr, name);
}

static bool is_same_module(struct text recorded, struct text listed)
{
    for (size_t i = 0; i < recorded.size && i < listed.size; i++) {
        if ((recorded.data[i] == '-' ? '_' : recorded.data[i]) != listed.data[i])
            return false;
    }
    return recorded.size == listed.size;
}

/* Only that boot's list knows where its modules lay, and one may have been loaded again since. */
static bool name_in_module_list(struct recorded_kernel *recorded, const struct mapping *mapping,
                                uint64_t address, struct kernel_name *name)
{
    const struct kallsyms *list = list_of(recorded);
    const struct ksym *symbol =
        recorded->list_is_of_same_boot ? kallsyms_before(list, address) : NULL;

    if (!symbol || !symbol->is_code || !symbol->module ||
        kernel_module_is_generated(symbol->module))
        return false;
    if (mapping ? symbol->address < mapping->start ||
                      !is_same_module(module_name(mapping), text_of(symbol->module))
                : address - symbol->address >= kallsyms_distance(list, symbol))
        return false;

    name->resolution.symbol = (struct index_symbol){symbol->name, .vaddr = symbol->address};
    name->resolution.frame_count = 0;
    name->number = address;
    name->is_vaddr = false;
    return true;
}

static bool name_in_image(struct recorded_kernel *recorded, uint64_t address,
                          struct kernel_name *name)
{
    if (recorded->binary)
        return name_in_binary(recorded->binary, address - recorded->slide, name);

    name->resolution.frame_count = 0;
    name->number = address - recorded->recording.anchor_address;
    name->is_vaddr = false;
    return code_symbols_find(&recorded->code, name->number, &name->resolution.symbol);
}

bool recorded_kernel_name(struct recorded_kernel *recorded, const struct mapping *module,
                          uint64_t address, struct kernel_name *name)
{
    return (module ? name_in_module_file(recorded, module, address, name)
                   : name_in_image(recorded, address, name)) ||
           name_in_module_list(recorded, module, address, name);
}
