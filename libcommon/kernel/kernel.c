/* Which kernel is meant, and its files. */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "base/setting.h"
#include "elf/build_id.h"
#include "elf/debug_sections.h"
#include "kernel/state.h"
#include "kernel/system.h"
#include "locate/fetch.h"
#include "locate/kernel_places.h"

/* A co-process waits after every line, and kallsyms is too slow to read as often. */
#define REFRESH_SECONDS 1.0

static void fill_in(char **fact, struct text value)
{
    if (!*fact && value.size)
        *fact = text_copy(value);
}

static void identify_system(struct kernel *kernel)
{
    const struct kernel_request *request = &kernel->request;
    const char *root = kernel->context->settings.root;
    struct error error;

    if (request->dump || (!root && (request->image || request->kallsyms)))
        return;

    AUTO_FREE char *release = system_release(root);
    AUTO_FREE char *build_id = system_build_id(root, NULL, &error);

    if (!build_id)
        report_note("%s", error.message);

    if (request->build_id && build_id)
        kernel->has_system = build_id_matches(request->build_id, build_id);
    else
        kernel->has_system =
            !request->release || !release || strcmp(request->release, release) == 0;

    if (!kernel->has_system) {
        report_note("the log is not from the kernel in %s/proc", root ? root : "");
        return;
    }

    fill_in(&kernel->release, text_of(release));
    fill_in(&kernel->build_id, text_of(build_id));
    kernel->image_is_proven = build_id && !request->kallsyms;
}

static bool open_named_image(struct kernel *kernel, struct error *error)
{
    struct kernel_image *image = &kernel->named_image;
    const char *path = kernel->request.image;

    if (!kernel_image_open(image, path, error))
        return error->code == ENOEXEC
                   ? FAIL(error, "%s: not a vmlinux, a bzImage or an arm64 Image", path)
                   : false;

    if (image->elf && image->elf->truncated)
        return FAIL(error, "%s: truncated: its headers describe more than is there", path);
    if (image->elf && image->elf->layout.type == ET_REL)
        return FAIL(error, "%s: a module, not a kernel; give its folder with %s", path,
                    setting_name(SETTING_DEBUG_DIR));
    if (kernel->build_id && image->build_id && !build_id_matches(kernel->build_id, image->build_id))
        return FAIL(error, "%s: has build ID %s, but the kernel in question has %s", path,
                    image->build_id, kernel->build_id);

    struct text release = kernel_image_release(image);

    bool is_proven = kernel->build_id && image->build_id;
    bool differs = kernel->release && release.data && !text_is(release, kernel->release);

    if (differs && !is_proven && kernel->request.dump)
        return FAIL_AS(error, ERROR_MISMATCH, "%s: is release %.*s, but the dump is of %s", path,
                       TEXT_ARGS(release), kernel->release);
    if (differs && !is_proven && kernel->request.release) {
        error_set(error, KERNEL_OTHER_RELEASE,
                  "%s: is release %.*s, not %s as in the log; %s uses it all the same", path,
                  TEXT_ARGS(release), kernel->release, setting_name(SETTING_ANY_RELEASE));
        return false;
    }
    if (differs)
        report_warning("%s: is release %.*s, not %s; it is probably the wrong kernel", path,
                       TEXT_ARGS(release), kernel->release);

    kernel->image_is_proven &= image->build_id != NULL;
    fill_in(&kernel->release, release);
    fill_in(&kernel->build_id, text_of(image->build_id));

    if (!kernel_image_is_vmlinuz(image)) {
        kernel->vmlinux_path = must_strdup(path);
        kernel->vmlinux_has_dwarf = elf_has_dwarf(image->elf);
    }
    return true;
}

struct kernel *kernel_create(const struct kernel_request *request)
{
    struct kernel *kernel = must_calloc(1, sizeof *kernel);

    kernel->request = *request;
    kernel->refreshed_at = clock_seconds();
    kernel->context = request->context;
    fill_in(&kernel->release, text_of(request->release));
    fill_in(&kernel->build_id, text_of(request->build_id));
    identify_system(kernel);
    return kernel;
}

bool kernel_open_named_files(struct kernel *kernel, struct error *error)
{
    return (!kernel->request.image || open_named_image(kernel, error)) &&
           (!kernel->request.kallsyms || kernel_table(kernel, error));
}

struct kernel *kernel_open(const struct kernel_request *request, struct error *error)
{
    AUTO_KERNEL struct kernel *kernel = kernel_create(request);

    return kernel_open_named_files(kernel, error) ? take_pointer(&kernel) : NULL;
}

void kernel_close(struct kernel *kernel)
{
    if (!kernel)
        return;

    kernel_forget_modules(kernel);
    if (kernel->source)
        kernel->source->close(kernel->source_state);

    loaded_modules_deinit(&kernel->modules.loaded);
    module_release(kernel->listed_image);
    module_release(kernel->binary);
    kernel_image_deinit(&kernel->named_image);
    kernel_image_deinit(&kernel->vmlinuz);
    kallsyms_deinit(&kernel->table);
    kallsyms_deinit(&kernel->system_map);
    free(kernel->vmlinux_path);
    free(kernel->release);
    free(kernel->build_id);
    free(kernel);
}

void kernel_close_pointee(struct kernel **kernel)
{
    kernel_close(take_pointer(kernel));
}

void kernel_refresh(struct kernel *kernel)
{
    if (kernel->source || kernel->epoch == kernel->context->epoch)
        return;

    kernel->epoch = kernel->context->epoch;
    if (clock_seconds() - kernel->refreshed_at < REFRESH_SECONDS)
        return;

    kernel->refreshed_at = clock_seconds();
    kernel_forget_modules(kernel);

    if (!kernel->request.kallsyms) {
        kallsyms_deinit(&kernel->table);
        kernel->table_attempt.made = false;
        kernel->image_listing = kernel->module_listing = (struct listing){0};
    }
}

char *kernel_only_image(struct context *context)
{
    if (context->settings.root)
        return NULL;

    AUTO_FREE char *path = kernel_places_only_vmlinux(context);
    CLEANUP(kernel_image_deinit) struct kernel_image image = {0};
    struct error ignored;

    if (!path || !kernel_image_open(&image, path, &ignored))
        return NULL;

    AUTO_FREE char *running = system_build_id(NULL, NULL, &ignored);

    return build_id_matches(running, image.build_id) ? NULL : take_pointer(&path);
}

const char *kernel_name(const struct kernel *kernel)
{
    if (kernel->release)
        return kernel->release;
    return kernel->build_id ? kernel->build_id : "this kernel";
}

/* Symbol lists */

static bool read_table(struct kernel *kernel, struct kallsyms *table, enum kallsyms_extent extent,
                       struct error *error)
{
    const char *named = kernel->request.kallsyms;
    AUTO_FREE char *path = path_in_root(kernel->context->settings.root, KALLSYMS_PATH);

    if (!named && kernel->source)
        return kernel->source->read_table(kernel, table, error);
    if (!named && !kernel->has_system)
        return FAIL(error, "%s is not the running kernel; give %s or %s", kernel_name(kernel),
                    setting_name(SETTING_SLIDE), setting_name(SETTING_KALLSYMS));
    return kallsyms_read_file(table, named ? named : path, named != NULL, extent, error);
}

struct kallsyms *kernel_table(struct kernel *kernel, struct error *error)
{
    struct attempt *attempt = &kernel->table_attempt;

    if (!attempt->made)
        attempt->succeeded = read_table(kernel, &kernel->table, KALLSYMS_WHOLE, &attempt->error);
    attempt->made = true;
    return attempt_result(attempt, error) ? &kernel->table : NULL;
}

const struct kallsyms *kernel_table_start(struct kernel *kernel, struct kallsyms *start,
                                          struct error *error)
{
    if (kernel->table_attempt.made || kernel->source)
        return kernel_table(kernel, error);
    return read_table(kernel, start, KALLSYMS_TO_ANCHOR, error) ? start : NULL;
}

bool kernel_fail_hidden(const struct kernel *kernel, struct error *error)
{
    AUTO_FREE char *path = path_in_root(kernel->context->settings.root, KALLSYMS_PATH);

    return FAIL(error, "%s: its addresses " KALLSYMS_HIDDEN_CAUSE,
                kernel->request.kallsyms ? kernel->request.kallsyms : path);
}

/* Images */

static bool fail_other_kernel(const struct kernel *kernel, struct module *binary,
                              const char *landmark, struct error *error)
{
    const struct kernel_request *request = &kernel->request;
    AUTO_FREE char *remedy = must_format("; for its link addresses, give %s without %s",
                                         setting_name(SETTING_FILE), setting_name(SETTING_ROOT));

    return FAIL_AS(error, ERROR_MISMATCH, "%s: is not the kernel that %s lists: %s is elsewhere%s",
                   module_path(binary), request->kallsyms ? request->kallsyms : "kallsyms",
                   landmark,
                   request->image && kernel->has_system && !request->kallsyms ? remedy : "");
}

/* Two builds all but never agree on where their code ends. */
static bool fits_table(struct kernel *kernel, struct module *binary, struct error *error)
{
    static const char *const landmarks[] = {"_etext", "_sinittext", "_einittext", "schedule"};
    struct kallsyms *table = kernel->image_is_proven ? NULL : kernel_table(kernel, error);
    uint64_t anchor;
    uint64_t vaddr;

    /* A dump with no kallsyms reads the vmlinux instead, and has found it to be another build. */
    if (!table && !kernel->image_is_proven && kernel->request.dump && error->kind == ERROR_MISMATCH)
        return false;

    if (!table || table->hidden || !table->anchor ||
        !image_symbol_vaddr(binary, text_of(table->anchor), &anchor))
        return true;

    for (size_t i = 0; i < COUNT_OF(landmarks); i++) {
        const struct ksym *symbol = kallsyms_core_symbol(table, landmarks[i]);

        if (symbol && image_symbol_vaddr(binary, symbol->name, &vaddr) &&
            symbol->address - table->anchor_address != vaddr - anchor)
            return fail_other_kernel(kernel, binary, landmarks[i], error);
    }
    return true;
}

static bool open_binary(struct kernel *kernel, struct error *error)
{
    AUTO_MODULE struct module *binary = NULL;

    if (kernel_local_vmlinux(kernel)) {
        binary = module_open(kernel->context, &(struct module_origin){.path = kernel->vmlinux_path},
                             error);
        if (!binary)
            return false;
    } else if (kernel->build_id) {
        binary = module_open_build_id(kernel->context, kernel->build_id, OPEN_IS_KERNEL, error);
    }

    /* To have found nothing is no fault. */
    if (!binary || module_symbol_count(binary) == 0)
        return true;
    if (!fits_table(kernel, binary, error))
        return false;

    kernel->binary = take_pointer(&binary);
    return true;
}

struct module *kernel_binary(struct kernel *kernel)
{
    struct attempt *attempt = &kernel->binary_attempt;

    if (!attempt->made) {
        attempt->made = true;
        attempt->succeeded = open_binary(kernel, &attempt->error);
        if (!attempt->succeeded && !kernel->request.image)
            report_warning("%s; not used", attempt->error.message);
    }
    return kernel->binary;
}

bool kernel_check_symbols(struct kernel *kernel, struct error *error)
{
    if (kernel_binary(kernel))
        return true;
    if (kernel->request.image && !attempt_result(&kernel->binary_attempt, error))
        return false;
    if (kernel_image_listing(kernel)->table)
        return true;

    if (kernel->request.image)
        return FAIL(error, "%s: has no symbols, and its vmlinux was not found; give %s",
                    kernel->request.image, setting_name(SETTING_KALLSYMS));

    if (kernel->has_system && !kernel->release && !kernel->build_id)
        kernel_table(kernel, error);
    else
        kernel_explain_no_lines(kernel, NULL, error);
    return false;
}

void kernel_explain_no_lines(const struct kernel *kernel, const char *module, struct error *error)
{
    const char *server = fetch_is_enabled(kernel->context) ? "" : ", or set DEBUGINFOD_URLS";

    if (module)
        error_set(error, ENOENT,
                  "%s: no %s.ko with debug information was found; install its debug package, or "
                  "give its folder with %s%s",
                  kernel_name(kernel), module, setting_name(SETTING_DEBUG_DIR), server);
    else
        error_set(error, ENOENT,
                  "%s: no vmlinux with debug information was found; install the kernel's debug "
                  "package, or give %s or %s%s",
                  kernel_name(kernel), setting_name(SETTING_FILE), setting_name(SETTING_DEBUG_DIR),
                  server);
}
