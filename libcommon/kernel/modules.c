#include "kernel/modules.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/report.h"
#include "base/sort.h"
#include "elf/build_id.h"
#include "kernel/state.h"

void kernel_forget_modules(struct kernel *kernel)
{
    struct kernel_modules *modules = &kernel->modules;

    space_close_pointee(&kernel->space);

    for (size_t i = 0; i < modules->known.count; i++) {
        struct kernel_module *module = modules->known.items[i];

        module_release(module->binary);
        module_release(module->listed);
        free(module->section_addresses);
        free(module->build_id);
        free(module->name);
        free(module);
    }

    free(modules->known.items);
    free(modules->sections.items);
    text_map_deinit(&modules->by_key);
    kernel_module_folders_deinit(&modules->folders);
    if (!kernel->source)
        loaded_modules_deinit(&modules->loaded);
    *modules = (struct kernel_modules){.loaded = modules->loaded};
}

bool kernel_module_is_generated(const char *name)
{
    return name && (strcmp(name, "bpf") == 0 || text_starts_with(text_of(name), "__builtin__"));
}

/* A list that was named may be from another boot than the tree. */
static bool has_system_addresses(const struct kernel *kernel)
{
    return kernel->has_system && !kernel->source && !kernel->request.kallsyms;
}

const struct loaded_modules *kernel_loaded_modules(struct kernel *kernel)
{
    struct kernel_modules *modules = &kernel->modules;

    if (kernel->source && kernel->source->read_modules)
        kernel->source->read_modules(kernel);
    if (!modules->loaded_read && has_system_addresses(kernel))
        system_modules(kernel->context->settings.root, &modules->loaded);
    modules->loaded_read = true;
    return &modules->loaded;
}

static struct kernel_module *create_module(struct kernel *kernel, char *name, struct text build_id)
{
    const struct loaded_modules *loaded = kernel_loaded_modules(kernel);
    struct kernel_module *module = must_calloc(1, sizeof *module);
    struct error ignored;
    AUTO_FREE char *loaded_id = NULL;

    for (size_t i = 0; i < loaded->count; i++) {
        if (strcmp(loaded->items[i].name, name) == 0)
            module->loaded = &loaded->items[i];
    }

    if (module->loaded && module->loaded->build_id)
        loaded_id = must_strdup(module->loaded->build_id);
    else if (kernel->has_system)
        loaded_id = system_build_id(kernel->context->settings.root, name, &ignored);

    module->name = name;
    module->build_id = kernel_build_id_parse(build_id);
    if (!module->build_id)
        module->build_id = take_pointer(&loaded_id);
    module->is_another_build = loaded_id && !build_id_matches(loaded_id, module->build_id);
    return module;
}

static struct kernel_module *find_or_create(struct kernel *kernel, struct text name,
                                            struct text build_id)
{
    struct kernel_modules *modules = &kernel->modules;
    AUTO_FREE char *key = must_format("%.*s %.*s", TEXT_ARGS(name), TEXT_ARGS(build_id));

    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';

    uint64_t *position = text_map_insert(&modules->by_key, text_of(key));

    if (*position == 0) {
        struct kernel_module *module =
            create_module(kernel, text_copy(text_head(text_of(key), name.size)), build_id);

        *ARRAY_PUSH(&modules->known) = module;
        *position = module->number = (uint32_t)modules->known.count;
    }
    return modules->known.items[*position - 1];
}

struct kernel_module *kernel_module(struct kernel *kernel, const char *name)
{
    return name ? find_or_create(kernel, text_of(name), (struct text){0}) : NULL;
}

struct kernel_module *kernel_module_asked(struct kernel *kernel, struct text name,
                                          struct text build_id)
{
    bool is_core = !name.data || text_is(name, "kernel") || text_is(name, "vmlinux");

    return is_core ? NULL : find_or_create(kernel, name, build_id);
}

const struct loaded_module *kernel_loaded_module_at(struct kernel *kernel, uint64_t address)
{
    const struct loaded_modules *loaded = kernel_loaded_modules(kernel);
    const struct loaded_module *best = NULL;

    /* Since 6.4 the size counts parts that lie elsewhere, so ranges overlap. */
    for (size_t i = 0; i < loaded->count; i++) {
        const struct loaded_module *module = &loaded->items[i];

        if (module->base && address - module->base < module->size &&
            (!best || module->base >= best->base))
            best = module;
    }
    return best;
}

bool module_section_is_freed(const struct loaded_module *loaded, const char *section)
{
    return text_starts_with(text_of(section), ".init") && !(loaded && loaded->loading);
}

static void read_section_starts(struct kernel *kernel)
{
    const struct loaded_modules *loaded = kernel_loaded_modules(kernel);
    struct kernel_modules *modules = &kernel->modules;
    const char *root = kernel->context->settings.root;

    for (size_t i = 0; has_system_addresses(kernel) && i < loaded->count; i++) {
        const struct loaded_module *module = &loaded->items[i];
        AUTO_FREE char *folder = must_format(MODULE_SECTIONS_FORMAT, module->name);
        AUTO_FREE char *path = path_in_root(root, folder);
        CLEANUP(string_list_deinit) struct string_list names = {0};

        path_list(path, &names);
        for (size_t j = 0; j < names.count; j++) {
            uint64_t address = system_section_address(root, module->name, names.items[j]);

            if (address && !module_section_is_freed(module, names.items[j]))
                *ARRAY_PUSH(&modules->sections) = (struct keyed){address, i};
        }
    }

    sort_by_key(modules->sections.items, modules->sections.count, sizeof(struct keyed));
    modules->sections_read = true;
}

struct kernel_module *kernel_module_by_nearest_section(struct kernel *kernel, uint64_t address)
{
    const uint64_t largest_section = UINT64_C(1) << 28;
    struct kernel_modules *modules = &kernel->modules;

    if (!modules->sections_read)
        read_section_starts(kernel);

    const struct keyed *start =
        last_key_up_to(modules->sections.items, modules->sections.count, sizeof *start, address);

    if (!start || address - start->key >= largest_section)
        return NULL;
    return kernel_module(kernel, modules->loaded.items[start->position].name);
}

struct module *kernel_module_binary(struct kernel *kernel, struct kernel_module *module)
{
    if (module->binary_tried || kernel_module_is_generated(module->name))
        return module->binary;

    /* That search settles where vmlinux is, and modules may lie beside it. */
    kernel_binary(kernel);

    AUTO_FREE char *path = kernel_find_module(kernel, module);
    struct error error;

    if (path) {
        module->binary =
            module_open(kernel->context, &(struct module_origin){.path = path}, &error);
        if (!module->binary)
            report_warning("%s; not used", error.message);
    } else if (module->build_id) {
        module->binary =
            module_open_build_id(kernel->context, module->build_id, OPEN_IS_KERNEL, &error);
    }

    if (module->binary && module_symbol_count(module->binary) == 0)
        module_release_pointee(&module->binary);
    module->binary_tried = true;
    return module->binary;
}

static bool has_address(const struct kernel_module *module, const struct elf_section *section)
{
    return section && section->size && !module_section_is_freed(module->loaded, section->name) &&
           !section_is_per_cpu(module_layout(module->binary), section);
}

static bool place_by_sysfs(const struct kernel *kernel, struct kernel_module *module)
{
    const struct elf_layout *layout = module_layout(module->binary);
    bool placed = false;

    for (size_t i = 0; has_system_addresses(kernel) && i < layout->section_count; i++) {
        if (has_address(module, &layout->sections[i]))
            module->section_addresses[i] = system_section_address(
                kernel->context->settings.root, module->name, layout->sections[i].name);
        placed |= module->section_addresses[i] != 0;
    }
    return placed;
}

/* Each symbol tells where its section starts. False when two of them disagree. */
static bool place_by_kallsyms(struct kernel *kernel, struct kernel_module *module)
{
    const struct elf_layout *layout = module_layout(module->binary);
    const struct kallsyms *table = kernel_table(kernel, NULL);
    uint64_t vaddr;

    for (size_t i = 0; table && !table->hidden && i < table->count; i++) {
        const struct ksym *symbol = &table->items[i];

        if (!symbol->module || strcmp(symbol->module, module->name) != 0 ||
            !image_symbol_vaddr(module->binary, symbol->name, &vaddr))
            continue;

        const struct elf_section *section = layout_section_at(layout, vaddr);

        if (!has_address(module, section))
            continue;

        uint64_t *known = &module->section_addresses[section - layout->sections];
        uint64_t start = symbol->address - (vaddr - section->vaddr);

        if (*known && *known != start)
            return false;
        *known = start;
    }
    return true;
}

static const uint64_t *section_addresses(struct kernel *kernel, struct kernel_module *module)
{
    if (module->section_addresses)
        return module->section_addresses;

    size_t count = module_layout(module->binary)->section_count;

    module->section_addresses = must_calloc(count, sizeof(uint64_t));
    bool source_places = kernel->source && kernel->source->place_sections;

    if (source_places && module->loaded && !module->is_another_build)
        kernel->source->place_sections(kernel, module);
    if (source_places || module->is_another_build || !kernel_is_same_boot(kernel))
        return module->section_addresses;

    /* With no ID to vouch for the file, kallsyms must agree with it. */
    if ((!place_by_sysfs(kernel, module) || !module->build_id) &&
        !place_by_kallsyms(kernel, module)) {
        report_warning("%s: its symbols are not where kallsyms has them; not used for addresses",
                       module_path(module->binary));
        memset(module->section_addresses, 0, count * sizeof(uint64_t));
    }
    return module->section_addresses;
}

const struct elf_section *kernel_module_section_at(struct kernel *kernel,
                                                   struct kernel_module *module, uint64_t address,
                                                   uint64_t *start)
{
    if (!kernel_module_binary(kernel, module))
        return NULL;

    const struct elf_layout *layout = module_layout(module->binary);
    const uint64_t *starts = section_addresses(kernel, module);

    for (size_t i = 0; i < layout->section_count; i++) {
        *start = starts[i];
        if (*start && address - *start < layout->sections[i].size)
            return &layout->sections[i];
    }
    return NULL;
}

bool kernel_module_section_address(struct kernel *kernel, struct kernel_module *module,
                                   const struct elf_section *section, uint64_t *address)
{
    *address = section_addresses(kernel, module)[section - module_layout(module->binary)->sections];
    return *address != 0;
}
