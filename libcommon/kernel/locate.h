/*
 * Finds a kernel's files where distributions and build trees put them. A file of another build ID,
 * or with no ID to go by, of another release, is passed over. Paths are the caller's to free.
 */
#pragma once

#include "base/map.h"
#include "context/context.h"
#include "kernel/image.h"
#include "kernel/kallsyms.h"

/* Either may be NULL. Both are borrowed. */
struct kernel_identity {
    const char *release, *build_id;
};

/* One with DWARF if there is one. It asks no server. */
char *locate_vmlinux(struct context *context, struct kernel_identity kernel, bool *has_dwarf);

/* These leave what they fill empty when they find nothing. */
bool locate_vmlinuz(struct context *context, struct kernel_identity kernel,
                    struct kernel_image *image);
bool locate_system_map(struct context *context, const char *release, struct kallsyms *table);

/* The folders that hold one kernel's modules, each listed at most once. All zero is a new one. */
struct module_folders {
    bool planned;
    struct {
        struct module_folder *items;
        size_t count, capacity;
    } folders;
};

void module_folders_deinit(struct module_folders *folders);

struct module_request {
    const char *name;                /* with _ for - */
    struct kernel_identity identity; /* the kernel's release, and the module's ID */
    const char *vmlinux;             /* its path, or NULL */
};

char *locate_module(struct module_folders *folders, struct context *context,
                    const struct module_request *request, bool *has_dwarf);
