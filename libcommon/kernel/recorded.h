/*
 * The kernel that a profile was recorded on, which may be another boot's or another machine's. Its
 * code is named from the vmlinux with its build ID, or else from a symbol list of the same build.
 */
#pragma once

#include "kernel/kernel.h"
#include "space/mapping.h"

/* All of it is borrowed. What is not known is NULL or 0. */
struct kernel_recording {
    struct context *context;
    const char *image, *kallsyms; /* named by the user */

    const char *release, *build_id;
    const char *anchor; /* the name of a symbol, and where it lay */
    uint64_t anchor_address;
    uint64_t code_size; /* from the anchor */
    bool is_of_this_boot;
};

struct recorded_kernel;

/* Fails only when a file that the user named cannot be read. */
bool recorded_kernel_check_files(const struct kernel_recording *recording, struct error *error);

/* Never NULL. */
struct recorded_kernel *recorded_kernel_open(const struct kernel_recording *recording);
void recorded_kernel_close(struct recorded_kernel *recorded);

/* Why its code cannot be named, or NULL. `is_refused` when what was at hand is another kernel's. */
const char *recorded_kernel_failure(const struct recorded_kernel *recorded, bool *is_refused);

/* The texts last until the next call. */
struct kernel_name {
    struct resolution resolution;
    uint64_t number; /* of the address, counted as the symbol's vaddr is */
    bool is_vaddr;
};

/*
 * `module` is the mapping of the module that holds the address, or NULL. False when nothing names
 * the address.
 */
bool recorded_kernel_name(struct recorded_kernel *recorded, const struct mapping *module,
                          uint64_t address, struct kernel_name *name);
