/*
 * What /proc and /sys say of a booted kernel and its modules. A NULL root means the running one.
 * Whatever is missing is simply unknown: containers, snapshots and sosreports all lack something.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define KALLSYMS_PATH "/proc/kallsyms"
#define MODULES_PATH "/proc/modules"
#define VERSION_PATH "/proc/version"
#define RELEASE_PATH "/proc/sys/kernel/osrelease"
#define KERNEL_NOTES_PATH "/sys/kernel/notes"
#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"
#define MODULE_NOTES_FORMAT "/sys/module/%s/notes/.note.gnu.build-id"
#define MODULE_SECTIONS_FORMAT "/sys/module/%s/sections"

struct loaded_module {
    char *name;
    uint64_t base, size; /* the base is 0 when it is hidden */
    bool loading;        /* its .init sections are still there */
    char *build_id;      /* where a recording or a dump gives it */
};

struct loaded_modules {
    struct loaded_module *items;
    size_t count, capacity;
};

/* Appends the file. */
bool system_read(const char *root, const char *path, struct buffer *contents, struct error *error);

/* These give a string that the caller frees, or NULL. */
char *system_release(const char *root);

/* With a NULL module, the kernel's own ID. */
char *system_build_id(const char *root, const char *module, struct error *error);

/* build_id_parse(), but NULL for the zeros that a kernel prints when there is no ID. */
char *kernel_build_id_parse(struct text printed);

void system_modules(const char *root, struct loaded_modules *modules);

/* Copies the texts, with _ for - in the name. The build ID may be NULL. */
struct loaded_module *loaded_modules_add(struct loaded_modules *modules, struct text name,
                                         uint64_t base, uint64_t size, const char *build_id);
void loaded_modules_deinit(struct loaded_modules *modules);

/* 0 when it is not known. */
uint64_t system_section_address(const char *root, const char *module, const char *section);

/* True for a word that can be a module's name, and is safe as part of a path. */
bool kernel_module_name_is_valid(struct text name);
