/*
 * The kernel that a profile was recorded on, which may be another boot's or another machine's. Its
 * code is named from the vmlinux with its build ID, or else from a symbol list of the same build.
 */
#pragma once

#include "kernel/kernel.h"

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

/* Adds the module that perf mapped so. The offset counts from the module's base. */
void kernel_recording_add_module(struct kernel *kernel, const struct mapping *mapping);

/* Fails only when a file that the user named cannot be read. */
bool recorded_kernel_check_files(const struct kernel_recording *recording, struct error *error);

/*
 * Never NULL. `failure` says why the kernel's own code cannot be named, or has an empty message.
 * `is_refused` is set when what was at hand is another kernel's.
 */
struct kernel *kernel_open_recording(const struct kernel_recording *recording,
                                     struct error *failure, bool *is_refused);
