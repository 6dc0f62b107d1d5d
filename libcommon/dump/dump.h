/*
 * A kernel crash dump, as one more source for a kernel and its space. It may be an ELF or a
 * kdump-compressed file, flattened or not, of x86-64 or arm64.
 *
 * The dump's own kallsyms, BTF and ORC are enough for named stacks. The vmlinux and the modules'
 * files, where they are found, add source lines, and stand in for what the dump lacks.
 */
#pragma once

#include "kernel/kernel.h"
#include "kernel/system.h"

/* Tells by the file's first bytes. False too for a file that cannot be read, and for a pipe. */
bool dump_recognise(const char *path);

/*
 * The kernel that was dumped. The request may name its image, and say what a log says of it.
 * kernel_close() closes the dump too.
 */
struct kernel *dump_open_kernel(const char *path, const struct kernel_request *request,
                                struct error *error);

/* True when dump_open_kernel() would give this request a kernel just like the one that is open. */
bool dump_serves(const struct kernel *kernel, const struct kernel_request *request);

/*
 * The same as a space, which owns the kernel. It reads the dump's memory, and stacks_read() gives
 * its tasks' stacks, the one that crashed first. `image` may be NULL, and is borrowed.
 */
struct space *dump_open_space(struct context *context, const char *path, const char *image,
                              struct error *error);

/* What happened. The dump owns the strings. */
struct dump_report {
    const char *release;
    bool has_crashed;      /* or else a running machine was dumped */
    bool has_culprit;      /* the first stack is that of the task that crashed */
    bool is_oops;          /* an exception caused it, and not a call of panic() */
    size_t faulting_frame; /* in that stack: the first that is not the kernel's way of dying */
    char *message;         /* the kernel's own words, or NULL */
    char *shortfall;       /* why tasks are missing, or NULL */
};

/* NULL for a space that is no dump's. All but the release is filled in by stacks_read(). */
const struct dump_report *dump_report(const struct space *space);

/* Appends the kernel's log, as dmesg prints it. After a failure, `log` may have a part of it. */
bool dump_log(struct kernel *kernel, struct buffer *log, struct error *error);

/* Saves what snapshot_save() would have, had it run just before the crash. */
bool dump_save_snapshot(struct kernel *kernel, const char *directory, bool *is_complete,
                        struct error *error);

/*
 * Lists the kernel, with the name "kernel", and then its modules, with their build IDs. After a
 * failure the list has those that could be read. It links no reader of DWARF.
 */
bool dump_identify(struct context *context, const char *path, struct loaded_modules *objects,
                   struct error *error);
