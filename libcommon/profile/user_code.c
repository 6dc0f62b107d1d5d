#include "profile/user_code.h"

#include <stdlib.h>

#include "base/path.h"

/* Frame pointers lead no further than these: C libraries are mostly built without them. */
static bool is_start_function(struct text name)
{
    static const char *const names[] = {
        "main",      "__libc_start_main", "__libc_start_call_main", "start_thread",
        "_dl_start", "_dl_init",          "runtime.goexit",         "runtime.goexit.abi0",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_is(name, names[i]))
            return true;
    }
    return false;
}

bool user_code_starts_thread(struct user_code *code, const struct site *site)
{
    struct code_location *location = &code->locations->items[site->tag - 1];

    if (!location->is_judged)
        location->starts_thread = location->is_vaddr && (site->rule.kind == SITE_OUTERMOST ||
                                                         is_start_function(site_symbol(site).name));
    location->is_judged = true;
    return location->starts_thread;
}

/* Files */

static bool is_of_machine(const struct user_code *code, const struct module *module)
{
    uint16_t machine = module_layout(module)->machine;

    return !code->native.arch->machine || machine == code->native.arch->machine ||
           machine == code->compat.arch->machine;
}

static bool is_on_disk(const struct user_code *code, const struct mapped_object *object)
{
    AUTO_FREE char *path = path_in_root(code->context->settings.root, object->path);

    return object->path[0] == '/' && file_identity_at(path).inode;
}

static uint32_t add_object(struct user_code *code, const struct mapped_object *object)
{
    bool is_jit = text_starts_with(text_of(path_name(object->path)), "jitted-");
    struct code_file file = {object->path, object->build_id, .kind = is_jit ? CODE_JIT : CODE_USER};
    struct error error;

    if (!object->module) {
        file.failure = object->failure;
        file.is_refused = is_on_disk(code, object);
    } else if (!is_of_machine(code, object->module)) {
        error_set(&error, 0, "%s: is for another machine than the recording's", object->path);
        file.failure = error.message;
        file.is_refused = true;
    } else {
        file.module = object->module;
        file.is_unproven = !object->is_verified;
    }
    return locations_add_file(code->locations, file, 0);
}

static uint32_t add_in_file(struct user_code *code, const struct mapping *mapping,
                            const struct site *site)
{
    if (!site->object->tag)
        site->object->tag = add_object(code, site->object) + 1;

    uint32_t file = site->object->tag - 1;
    bool is_vaddr = site->module && code->locations->files.items[file].module;
    uint64_t number = is_vaddr ? site->vaddr : site->address - mapping->start + mapping->offset;
    bool is_new;

    /* An offset must not be taken for a vaddr of the same file. */
    uint32_t found = locations_add(code->locations, file, number | (uint64_t)!is_vaddr << 62,
                                   site->rule.is_exact, &is_new);

    if (is_new) {
        struct code_location *location = &code->locations->items[found];

        location->number = number;
        location->is_vaddr = is_vaddr;
        location->is_offset = !is_vaddr;
    }
    return found;
}

/* JIT code */

static bool add_jit(struct user_code *code, struct task_process *process, const struct site *site,
                    uint32_t *found)
{
    AUTO_RESOLUTION struct resolution resolution = {0};
    bool is_new;

    if (!process->jit) {
        process->jit = must_calloc(1, sizeof *process->jit);
        perf_map_read_left_by(process->jit, &code->context->settings, process->pid);
    }

    if (!perf_map_find(process->jit, site->address - !site->rule.is_exact, &resolution.symbol))
        return false;

    struct code_file file = {process->jit->path, .kind = CODE_JIT};

    *found = locations_add(code->locations, locations_add_file(code->locations, file, 0),
                           site->address, site->rule.is_exact, &is_new);
    resolution.frame_count = 0;
    if (is_new)
        locations_set_name(code->locations, *found, &resolution);
    return true;
}

/* Compilers also run their code from files that are gone, or were never more than memory. */
static bool may_be_jit(const struct mapping *mapping, const struct mapped_object *object)
{
    return !mapping || !object ||
           (!object->module && !object->build_id &&
            (object->is_not_elf || text_starts_with(mapping->name, "/memfd:")));
}

uint32_t user_code_add_location(struct user_code *code, struct task_process *process,
                                struct space *space, const struct site *site)
{
    const struct mapping *mapping = space_mapping_at(space, site->address - !site->rule.is_exact);
    uint32_t found;

    if (!may_be_jit(mapping, site->object))
        return add_in_file(code, mapping, site);
    return add_jit(code, process, site, &found) ? found : locations_unknown(code->locations);
}
