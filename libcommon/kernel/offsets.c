#include "kernel/offsets.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "arch/tpbase_code.h"
#include "base/report.h"
#include "base/setting.h"
#include "kernel/code.h"
#include "kernel/types.h"

/* task_struct starts with thread_info, and is a few pages long. */
#define LEAST_TPBASE 64
#define TPBASE_BOUND 65536

const char *offset_method_name(enum offset_method method)
{
    static const char *const names[] = {"any", "btf", "dwarf", "code"};

    return names[method];
}

struct member_finder {
    struct kernel *kernel;
    struct type_source *sources[METHOD_CODE];
    struct attempt attempts[METHOD_CODE];
    struct object_files files; /* what the DWARF is read from */
};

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

    if (!source && kernel->source && kernel->source->read_btf && kernel->source->read_btf(kernel, &bytes, &ignored))
        source = open_btf_bytes(buffer_span(&bytes), kernel->request.dump, error);

    /* Before vmlinux, which may mean a download of hundreds of megabytes. */
    if (!source)
        source = open_image_btf(kernel_vmlinuz(kernel), "vmlinuz", error);
    if (!source && kernel_vmlinux(kernel) &&
        kernel_image_open(&vmlinux, kernel->vmlinux_path, &ignored))
        source = open_image_btf(&vmlinux, kernel->vmlinux_path, error);
    return source;
}

static struct type_source *open_dwarf(struct member_finder *finder, struct error *error)
{
    struct kernel *kernel = finder->kernel;
    struct object_files *files = &finder->files;
    CLEANUP(search_deinit) struct search search = {kernel->context};
    const char *path = kernel_vmlinux(kernel);

    if (path && !(files->binary = elf_file_open(path, error)))
        return NULL;

    if (path) {
        place_list_add_file(&files->places, kernel->context, NULL, path);
        object_files_find(files, &search, false);
    }
    if (!path || !object_files_dwarf(files)) {
        error_set(error, ENOENT, "no vmlinux with DWARF was found");
        return NULL;
    }

    struct type_source *source = dwarf_types_open(files, error);

    if (!source)
        error_prefix(error, path);
    return source;
}

static struct type_source *source_for(struct member_finder *finder, enum offset_method method,
                                      struct error *error)
{
    struct attempt *attempt = &finder->attempts[method];

    if (!attempt->made)
        finder->sources[method] = method == METHOD_BTF ? open_btf(finder->kernel, &attempt->error)
                                                       : open_dwarf(finder, &attempt->error);
    attempt->made = true;
    attempt->succeeded = finder->sources[method] != NULL;
    attempt_result(attempt, error);
    return finder->sources[method];
}

static bool allows(enum offset_method wanted, enum offset_method method)
{
    return wanted == METHOD_ANY || wanted == method;
}

static void add_cause(struct buffer *causes, const struct error *error)
{
    buffer_format(causes, "%s%s", causes->size ? "; " : "", error->message);
}

static void finder_release(struct member_finder *finder)
{
    for (size_t i = 0; i < COUNT_OF(finder->sources); i++)
        type_source_close_pointee(&finder->sources[i]);
    object_files_deinit(&finder->files);
}

void member_finder_close_pointee(struct member_finder **finder)
{
    if (*finder)
        finder_release(*finder);
    free(take_pointer(finder));
}

struct member_finder *member_finder_open(struct kernel *kernel, enum offset_method method,
                                         struct error *error)
{
    CLEANUP(member_finder_close_pointee) struct member_finder *finder = must_alloc(sizeof *finder);
    CLEANUP(buffer_deinit) struct buffer causes = {0};

    *finder = (struct member_finder){kernel};

    for (enum offset_method each = METHOD_BTF; each < METHOD_CODE; each++) {
        if (!allows(method, each))
            continue;
        if (source_for(finder, each, error))
            return take_pointer(&finder);
        add_cause(&causes, error);
    }

    error_set(error, 0, "%s: %s; give %s or %s", kernel_name(kernel), buffer_string(&causes),
              setting_name(SETTING_FILE), setting_name(SETTING_DEBUG_DIR));
    return NULL;
}

static bool find_member(struct member_finder *finder, struct type_source *source, struct text path,
                        uint64_t *offset, struct error *error)
{
    /* Every unit has it, and reading them all takes a second. */
    bool is_unique = text_starts_with(path, "task_struct.");
    bool found = member_offset(source, path, is_unique, offset, error);

    return (source != finder->sources[METHOD_DWARF] ||
            object_files_check_unchanged(&finder->files, error)) &&
           found;
}

struct type_source *member_finder_types(const struct member_finder *finder)
{
    return finder->sources[finder->sources[METHOD_BTF] ? METHOD_BTF : METHOD_DWARF];
}

bool member_finder_find(struct member_finder *finder, struct text path, uint64_t *offset,
                        enum offset_method *used, struct error *error)
{
    /* BTF has every type that DWARF has, so the first that there is has the last word. */
    for (*used = METHOD_BTF; *used < METHOD_CODE; ++*used) {
        if (finder->sources[*used])
            return find_member(finder, finder->sources[*used], path, offset, error);
    }
    return FAIL(error, "there are no types");
}

/* The thread pointer */

static bool tpbase_from_types(struct member_finder *finder, enum offset_method method,
                              int64_t *offset, struct error *error)
{
    /* x86-64's, arm64's, and arm64's before 4.17. No other architecture has such a member. */
    static const char *const paths[] = {
        "task_struct.thread.fsbase",
        "task_struct.thread.uw.tp_value",
        "task_struct.thread.tp_value",
    };
    struct type_source *source = source_for(finder, method, error);
    uint64_t found;

    if (!source)
        return false;

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (find_member(finder, source, text_of(paths[i]), &found, error)) {
            *offset = (int64_t)found;
            return true;
        }
    }

    /* Before 4.7 x86-64 called it fs. So does i386, where it is a selector, and has no fsindex. */
    if (find_member(finder, source, text_of("task_struct.thread.fsindex"), &found, error) &&
        find_member(finder, source, text_of("task_struct.thread.fs"), &found, error)) {
        *offset = (int64_t)found;
        return true;
    }
    return FAIL(error, "its %s has no task_struct with x86-64's or arm64's thread pointer",
                method == METHOD_BTF ? "BTF" : "DWARF");
}

struct accessor {
    uint16_t machine;
    const char *function;
    bool (*read)(struct span code, int64_t *offset, struct error *error);
};

static bool read_accessor(struct kernel *kernel, const struct accessor *accessor, size_t match,
                          int64_t *offset, struct error *error)
{
    CLEANUP(function_code_deinit) struct function_code code = {0};
    bool found =
        kernel_function_code(kernel, accessor->function, match, TPBASE_MOST_CODE, &code, error) &&
        (code.machine == accessor->machine ||
         FAIL(error, "only the code of x86-64 and arm64 can be read")) &&
        accessor->read(buffer_span(&code.bytes), offset, error);

    if (!found)
        error_prefix(error, accessor->function);
    return found;
}

/* A static function may have namesakes. */
static bool read_namesakes(struct kernel *kernel, const struct accessor *accessor, size_t count,
                           int64_t *offset, struct error *error)
{
    size_t found = 0;
    int64_t each;

    for (size_t match = 0; match < count; match++) {
        if (!read_accessor(kernel, accessor, match, &each, error))
            continue;
        if (found++ && each != *offset)
            return FAIL(error, "several functions are named %s, and they disagree",
                        accessor->function);
        *offset = each;
    }
    return found > 0;
}

static bool tpbase_from_code(struct kernel *kernel, int64_t *offset, struct error *error)
{
    static const struct accessor accessors[] = {
        {EM_X86_64, "x86_fsbase_write_task", tpbase_from_x86_64},
        {EM_X86_64, "aout_dump_debugregs", tpbase_from_old_x86_64},
        {EM_AARCH64, "tls_set", tpbase_from_arm64},
    };
    bool has_failed = false;
    struct error later;

    if (!kernel_check_symbols(kernel, error))
        return false;

    for (size_t i = 0; i < COUNT_OF(accessors); i++) {
        size_t count = kernel_function_count(kernel, accessors[i].function);

        if (read_namesakes(kernel, &accessors[i], count, offset, has_failed ? &later : error))
            return true;
        has_failed |= count > 0;
    }
    if (has_failed)
        return false;
    return FAIL(error, "it has none of x86_fsbase_write_task, aout_dump_debugregs and tls_set");
}

static bool check_plausible(int64_t offset, enum offset_method method, struct error *error)
{
    return (offset >= LEAST_TPBASE && offset < TPBASE_BOUND && offset % 8 == 0) ||
           FAIL(error, "the %s method gives %" PRId64 ", which is implausible",
                offset_method_name(method), offset);
}

bool kernel_tpbase(struct kernel *kernel, enum offset_method method, uint64_t *offset,
                   enum offset_method *used, struct error *error)
{
    CLEANUP(finder_release) struct member_finder finder = {kernel};
    CLEANUP(buffer_deinit) struct buffer causes = {0};
    int64_t found = 0;

    for (*used = METHOD_BTF; *used < METHOD_COUNT; ++*used) {
        if (!allows(method, *used))
            continue;

        bool read = *used == METHOD_CODE ? tpbase_from_code(kernel, &found, error)
                                         : tpbase_from_types(&finder, *used, &found, error);

        if (read && check_plausible(found, *used, error)) {
            *offset = (uint64_t)found;
            return true;
        }

        report_note("%s", error->message);
        add_cause(&causes, error);
    }
    return FAIL(error, "the thread pointer's offset is unknown: %s", buffer_string(&causes));
}
