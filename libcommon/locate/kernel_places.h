/*
 * Where distributions and build trees put a kernel's files: the kernel's sources in the list of
 * candidates.h.
 */
#pragma once

#include "locate/candidates.h"

void from_kernel_debug_folders(struct candidates *candidates);
void from_modules_beside_vmlinux(struct candidates *candidates);
void from_installed_kernel(struct candidates *candidates);
void from_modules_under_debug_dirs(struct candidates *candidates);
void from_searched_kernel(struct candidates *candidates);

/* The path of the only vmlinux, of any release, under --debug-dir; or NULL. The caller frees it. */
char *kernel_places_only_vmlinux(const struct context *context);

/* The folders that hold kernel modules, each listed at most once. All zero is a new one. */
struct kernel_module_folders {
    struct kernel_module_folder *items;
    size_t count, capacity;
};

void kernel_module_folders_deinit(struct kernel_module_folders *folders);
