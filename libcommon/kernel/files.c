/* The requests that a kernel puts to the search. */
#include <stdlib.h>

#include "base/report.h"
#include "elf/debug_sections.h"
#include "kernel/state.h"
#include "locate/locate.h"
#include "locate/proof.h"

/* The first word of "vermagic=" among a module's facts, or the one in a kernel's banner. */
static struct text release_of(struct elf_file *elf)
{
    if (elf->layout.type != ET_REL)
        return kernel_image_release(&(struct kernel_image){.elf = elf});

    struct cursor facts = elf_cursor(elf, elf_named_section_bytes(elf, ".modinfo"));

    while (cursor_left(&facts)) {
        struct text fact = cursor_string(&facts);

        if (text_take_prefix(&fact, "vermagic="))
            return text_take_word(&fact);
    }
    return (struct text){0};
}

/* With no build ID to go by, the release must do. */
static bool is_requested(void *argument, const struct elf_file *candidate, struct error *error)
{
    const struct request *request = argument;

    if ((candidate->layout.type == ET_REL) == request->is_vmlinux)
        return FAIL(error, "not a %s", request->is_vmlinux ? "kernel" : "kernel module");
    if (request->build_id || !request->release)
        return true;

    struct text release = release_of((struct elf_file *)candidate);

    return !release.size || text_is(release, request->release) ||
           FAIL(error, "is for release %.*s, not %s", TEXT_ARGS(release), request->release);
}

static struct elf_file *find_debug_file(struct kernel *kernel, struct request *request)
{
    CLEANUP(search_deinit) struct search search = {kernel->context};

    request->wanted = WANT_DEBUG_FILE;
    request->release = kernel->release;
    request->accepts = is_requested;
    request->argument = request;
    return locate_file(&search, request);
}

/* Takes over the file, which may be NULL. One with DWARF is better than one without. */
static void offer_vmlinux(struct kernel *kernel, struct elf_file *found)
{
    if (found && (elf_has_dwarf(found) || !kernel->vmlinux_path)) {
        free(kernel->vmlinux_path);
        kernel->vmlinux_path = must_strdup(found->path);
        kernel->vmlinux_has_dwarf = elf_has_dwarf(found);
    }
    elf_file_close(found);
}

const char *kernel_local_vmlinux(struct kernel *kernel)
{
    struct request request = {.build_id = kernel->build_id, .is_vmlinux = true};

    if (kernel->vmlinux_searched || kernel->vmlinux_has_dwarf)
        return kernel->vmlinux_path;

    kernel->vmlinux_searched = true;
    if (kernel->release || kernel->build_id)
        offer_vmlinux(kernel, find_debug_file(kernel, &request));

    /* A log may name only the release, and a server knows only IDs. */
    const struct kernel_image *vmlinuz =
        kernel->build_id || kernel->vmlinux_path ? NULL : kernel_vmlinuz(kernel);

    if (vmlinuz && vmlinuz->build_id)
        kernel->build_id = must_strdup(vmlinuz->build_id);
    return kernel->vmlinux_path;
}

const char *kernel_vmlinux(struct kernel *kernel)
{
    CLEANUP(search_deinit) struct search search = {kernel->context};

    kernel_local_vmlinux(kernel);

    struct request request = {WANT_DEBUG_FILE, REACH_SERVERS, kernel->build_id};

    if (!kernel->vmlinux_has_dwarf && kernel->build_id)
        offer_vmlinux(kernel, locate_file(&search, &request));
    return kernel->vmlinux_path;
}

char *kernel_find_module(struct kernel *kernel, const struct kernel_module *module)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    const char *vmlinux = kernel->vmlinux_path ? kernel->vmlinux_path : kernel->request.image;
    struct request request = {
        .build_id = module->build_id,
        .referrer_places = &places,
        .kernel_module = module->name,
        .module_folders = &kernel->modules.folders,
    };

    if (vmlinux)
        place_list_add_file(&places, kernel->context, NULL, vmlinux);

    AUTO_ELF struct elf_file *found = find_debug_file(kernel, &request);

    return found ? must_strdup(found->path) : NULL;
}

static bool note_used(const char *path)
{
    report_note("%s: used", path);
    return true;
}

static bool read_vmlinuz(void *argument, const char *path)
{
    struct kernel *kernel = argument;
    struct error error;

    if (!kernel_image_open(&kernel->vmlinuz, path, &error))
        report_note("%s", error.message);
    else if (!proof_check_build_id(kernel->build_id, kernel->vmlinuz.build_id, &error))
        report_warning("%s: %s; not used", path, error.message);
    else
        return note_used(path);

    kernel_image_deinit(&kernel->vmlinuz);
    return false;
}

static bool read_system_map(void *table, const char *path)
{
    struct error error;

    if (kallsyms_read_file(table, path, false, KALLSYMS_WHOLE, &error))
        return note_used(path);

    report_note("%s", error.message);
    return false;
}

const struct kernel_image *kernel_vmlinuz(struct kernel *kernel)
{
    struct request request = {WANT_VMLINUZ, .release = kernel->release};

    if (kernel_image_is_vmlinuz(&kernel->named_image))
        return &kernel->named_image;
    if (!kernel->vmlinuz_searched)
        locate_path(kernel->context, &request, read_vmlinuz, kernel);

    kernel->vmlinuz_searched = true;
    return kernel->vmlinuz.bytes.data ? &kernel->vmlinuz : NULL;
}

struct kallsyms *kernel_system_map(struct kernel *kernel)
{
    struct request request = {WANT_SYSTEM_MAP, .release = kernel->release};

    if (!kernel->system_map_searched)
        locate_path(kernel->context, &request, read_system_map, &kernel->system_map);

    kernel->system_map_searched = true;
    return kernel->system_map.count ? &kernel->system_map : NULL;
}