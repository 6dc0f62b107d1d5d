#include "profile/user_code.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "base/path.h"
#include "module/rules.h"
#include "space/jit.h"

/* Frame pointers lead no further than these: C libraries are mostly built without them. */
static bool is_start_function(struct text name)
{
    static const char *const names[] = {
        "main",     "__libc_start_main", "__libc_start_call_main", "start_thread", "_dl_start",
        "_dl_init", "runtime.goexit",    "runtime.goexit.abi0",    NULL,
    };

    return text_is_any(name, names);
}

bool user_code_starts_thread(struct user_code *code, const struct site *site)
{
    struct code_location *location = &code->locations->items[site_location(site)];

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

static uint32_t add_object(struct user_code *code, struct space *space,
                           struct mapped_object *object)
{
    bool is_jit =
        object->is_generated || text_starts_with(text_of(path_name(object->path)), "jitted-");
    struct code_file file = {object->path, object->build_id, .kind = is_jit ? CODE_JIT : CODE_USER};
    struct error error;
    struct module *module = space_module(space, object, &error);
    const struct simpleperf_file *listed =
        simpleperf_files_find(code->listed, text_of(object->path));

    if (!module && listed) {
        file.kind = simpleperf_file_is_generated(listed) ? CODE_JIT : CODE_USER;
    } else if (!module) {
        file.failure = error.message;
        file.is_refused = object->is_refused || object->is_not_elf || object->file;
    } else if (!object->is_generated && !is_of_machine(code, module)) {
        error_set(&error, 0, "%s: is for another machine than the recording's", object->path);
        file.failure = error.message;
        file.is_refused = true;
    } else {
        file.module = module;
        file.is_unproven = !object->is_verified;
    }
    return locations_add_file(code->locations, file, object->is_generated ? (uintptr_t)module : 0);
}

/* All generated code that nothing names is one location, and the first of it says why. */
static uint32_t add_nameless(struct user_code *code, const struct space *space)
{
    struct error error;
    bool is_new;

    if (!code->nameless) {
        jit_explain(space, &error);
        code->nameless = 1 + locations_add_file(code->locations,
                                                (struct code_file){.failure = error.message}, 1);
    }
    return locations_add(code->locations, code->nameless - 1, 0, true, &is_new);
}

void user_code_name_from_list(struct user_code *code, uint32_t number)
{
    const struct code_location *location = &code->locations->items[number];
    const struct simpleperf_file *listed =
        location->is_named
            ? NULL
            : simpleperf_files_find(code->listed,
                                    text_of(locations_file_of(code->locations, number)->path));
    struct resolution resolution = {0};

    if (listed && simpleperf_file_symbol(listed, lookup_byte(location->number, !location->is_exact),
                                         &resolution.symbol))
        locations_set_name(code->locations, number, &resolution);
}

static uint64_t function_start_of(const struct site *site)
{
    struct frame_row row;

    if (site->function_vaddr || site->rule.kind >= SITE_SIGRETURN)
        return site->function_vaddr;
    return module_find_row(site->module, site_lookup_vaddr(site), &row) ? row.function_start : 0;
}

static void explain_unplaced(struct user_code *code, struct space *space, const struct site *site,
                             struct code_file *file)
{
    struct code_address place;
    struct error error;

    if (!file->failure && !space_place(space, site->address, !site->rule.is_exact, &place, &error))
        file->failure = locations_keep(code->locations, text_of(error.message)).data;
}

static uint32_t add_location(struct user_code *code, struct space *space,
                             const struct mapping *mapping, const struct site *site)
{
    if (!site->module && object_may_be_generated(site->object) &&
        !(site->object && simpleperf_files_find(code->listed, text_of(site->object->path))))
        return site->rule.kind == SITE_NO_RULE ? add_nameless(code, space)
                                               : locations_unknown(code->locations);
    if (!site->object->tag)
        site->object->tag = add_object(code, space, site->object) + 1;

    uint32_t file = site->object->tag - 1;
    bool is_placed = site->module && code->locations->files.items[file].module;
    uint64_t number = is_placed ? site->vaddr : site->address - mapping->start + mapping->offset;
    bool is_new;

    /* An offset must not be taken for a vaddr of the same file. */
    uint32_t found = locations_add(code->locations, file, number | (uint64_t)!is_placed << 62,
                                   site->rule.is_exact, &is_new);

    if (is_new) {
        struct code_location *location = &code->locations->items[found];

        location->number = number;
        location->is_vaddr = is_placed && !site->object->is_generated;
        location->is_offset = !is_placed;
        location->function_start = is_placed ? function_start_of(site) : 0;
        if (!is_placed)
            user_code_name_from_list(code, found);
        if (!site->is_placed && code->locations->files.items[file].module)
            explain_unplaced(code, space, site, &code->locations->files.items[file]);
    }
    return found;
}

/* Sites */

uint32_t user_code_learn(struct user_code *code, struct space *space, const struct arch *arch,
                         const struct mapping *mapping, struct site *site)
{
    struct known_mapping view;
    const struct known_site *known =
        known_mapping_init(&view, &code->known, mapping, arch)
            ? known_mapping_find(&view, site->address, site->rule.is_exact)
            : NULL;

    site->tag = known ? known->tag : add_location(code, space, mapping, site) + 1;
    if (!known)
        known_sites_add(&code->known, mapping, site);
    return site_location(site);
}

static void fill_site(void *argument, struct site *site, struct space *space,
                      const struct frame_target *target, bool is_exact)
{
    struct user_code *code = argument;
    const struct mapping *mapping = space_mapping_at(space, lookup_byte(site->address, !is_exact));
    struct known_mapping view;
    const struct known_site *known = known_mapping_init(&view, &code->known, mapping, target->arch)
                                         ? known_mapping_find(&view, site->address, is_exact)
                                         : NULL;

    if (known) {
        uint64_t key = site->key;

        *site = known_mapping_site(&view, site->address, is_exact);
        site->key = key;
        site->rule = known->rule;
        site->tag = known->tag;
        return;
    }

    site_fill(site, space, *target, is_exact);
    site->tag = add_location(code, space, mapping, site) + 1;
    if (site->module && module_layout(site->module)->machine == target->arch->machine)
        known_sites_add(&code->known, mapping, site);
}

/* A recording that was cut short does not name its machine. */
void user_code_start(struct user_code *code, const char *machine, bool big_endian)
{
    struct utsname own = {0};

    uname(&own);
    code->native.arch = arch_for_uname(machine ? machine : own.machine, &code->native.is_64);
    code->native.big_endian = big_endian;
    code->compat =
        (struct frame_target){arch_of_32_bit_processes(code->native.arch), false, big_endian};

    code->sites = must_calloc(1, sizeof *code->sites);
    code->sites->fill = fill_site;
    code->sites->argument = code;
}

void user_code_deinit(struct user_code *code)
{
    known_sites_deinit(&code->known);
    free(code->sites);
}
