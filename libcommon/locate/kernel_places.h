/*
 * Where distributions and build trees put a kernel's files: the kernel's sources in the list of
 * candidates.h. They have nothing for a request that is not for such a file.
 */
#pragma once

#include "locate/request.h"
#include "locate/search_log.h"

enum kernel_places {
    KERNEL_IN_DEBUG_FOLDERS,
    KERNEL_BESIDE_VMLINUX,
    KERNEL_INSTALLED,
    KERNEL_BELOW_DEBUG_FOLDERS, /* modules, wherever they lie under --debug-dir */
    KERNEL_SEARCHED,            /* under --search, by name */
};

void kernel_places_add(struct search *search, const struct request *request,
                       enum kernel_places where, struct place_list *places);

/* The path of the only vmlinux, of any release, under --debug-dir; or NULL. The caller frees it. */
char *kernel_places_only_vmlinux(const struct context *context);

/* The folders that hold kernel modules, each listed at most once. All zero is a new one. */
struct kernel_module_folders {
    struct kernel_module_folder *items;
    size_t count, capacity;
};

void kernel_module_folders_deinit(struct kernel_module_folders *folders);
