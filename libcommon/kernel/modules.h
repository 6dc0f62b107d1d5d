/*
 * A kernel's modules: their files, and where each of their sections was loaded. For the files of
 * this folder alone. A module lasts until the next lookup.
 */
#pragma once

#include "base/map.h"
#include "kernel/kernel.h"
#include "kernel/symbols.h"
#include "kernel/system.h"
#include "locate/kernel_places.h"

struct kernel_module {
    char *name;
    char *build_id;                     /* or NULL */
    const struct loaded_module *loaded; /* its line of /proc/modules, or NULL */
    bool is_another_build;              /* than the one that is loaded */

    uint32_t number; /* its position among those known, plus one */

    struct module *binary, *listed; /* its file and its listing, or NULL */
    bool binary_tried;
    uint64_t *section_addresses; /* indexed like the layout's sections; 0 where there is none */
};

struct kernel_modules {
    struct {
        struct kernel_module **items;
        size_t count, capacity;
    } known;
    struct text_map by_key; /* a position in `known`, plus one */

    struct loaded_modules loaded;
    bool loaded_read;
    struct kernel_module_folders folders;

    /* The start of every section in sysfs, and its module's position in `loaded`. */
    struct {
        struct keyed *items;
        size_t count, capacity;
    } sections;
    bool sections_read;
};

/* Closes the space too. The list of loaded modules is kept only if a source gave it. */
void kernel_forget_modules(struct kernel *kernel);

/* Empty unless the system is of the boot that is asked about. */
const struct loaded_modules *kernel_loaded_modules(struct kernel *kernel);

/* The module need not be loaded, or exist. NULL only for NULL. */
struct kernel_module *kernel_module(struct kernel *kernel, const char *name);

/* The same for a query's texts, which may be unknown. NULL when they mean the kernel itself. */
struct kernel_module *kernel_module_asked(struct kernel *kernel, struct text name,
                                          struct text build_id);

/* These give NULL when there is none. The second guesses, for when kallsyms cannot say. */
const struct loaded_module *kernel_loaded_module_at(struct kernel *kernel, uint64_t address);
struct kernel_module *kernel_module_by_nearest_section(struct kernel *kernel, uint64_t address);

/* The index of its file, which has symbols, or NULL. */
struct module *kernel_module_binary(struct kernel *kernel, struct kernel_module *module);

/* Both need the module's file. A section that was freed has no addresses. */
const struct elf_section *kernel_module_section_at(struct kernel *kernel,
                                                   struct kernel_module *module, uint64_t address,
                                                   uint64_t *start);
bool kernel_module_section_address(struct kernel *kernel, struct kernel_module *module,
                                   const struct elf_section *section, uint64_t *address);

/* `loaded` may be NULL. */
bool module_section_is_freed(const struct loaded_module *loaded, const char *section);

/* True for the names in kallsyms that stand for generated code, such as [bpf]. */
bool kernel_module_is_generated(const char *name);
