/* What a kernel is made of. For the files of this folder alone. */
#pragma once

#include "kernel/image.h"
#include "kernel/kallsyms.h"
#include "kernel/kernel.h"
#include "kernel/modules.h"
#include "kernel/promoted.h"

/* A result that is worked out once. After a failure it holds the cause. */
struct attempt {
    bool made, succeeded;
    struct error error;
};

static inline bool attempt_result(const struct attempt *attempt, struct error *error)
{
    if (!attempt->succeeded && error)
        *error = attempt->error;
    return attempt->succeeded;
}

/* A symbol list, and how its numbers become addresses and vaddrs. */
struct placed_table {
    struct kallsyms *symbols; /* NULL when there is none */
    bool has_addresses, has_vaddrs;
    uint64_t to_address, to_vaddr; /* what to add */
    struct error no_addresses;
};

struct kernel {
    struct kernel_request request;
    struct context *context;

    bool has_system; /* /proc and /sys are this kernel's */
    char *release, *build_id;
    bool image_is_proven; /* by the build ID of the system, whose kallsyms must then fit */

    struct kernel_image named_image, vmlinuz;
    struct attempt vmlinuz_attempt;

    char *vmlinux_path;
    bool vmlinux_searched, vmlinux_has_dwarf;
    struct module *binary;
    struct attempt binary_attempt;

    struct kallsyms table, table_start, system_map;
    struct attempt table_attempt, table_start_attempt, system_map_attempt;

    uint64_t table_slide;
    struct attempt table_slide_attempt;
    struct placed_table placed;
    bool placed_known;

    struct kernel_modules modules;
    struct promoted_table promoted;
    unsigned epoch;
    double refreshed_at;
};

/* Modules and BPF programs come and go while we wait for input: forgets what may be stale. */
void kernel_refresh(struct kernel *kernel);

/* These search this machine, and prefer a file with DWARF. The caller frees the path. */
char *kernel_find_vmlinux(struct kernel *kernel, bool *has_dwarf);
char *kernel_find_module(struct kernel *kernel, const struct kernel_module *module);

/* These fill in `vmlinuz` and `system_map`. */
bool kernel_find_vmlinuz(struct kernel *kernel);
bool kernel_find_system_map(struct kernel *kernel);

/* These give NULL when there is none. `error` may be NULL. */

/* The index of vmlinux, which has symbols. */
struct module *kernel_binary(struct kernel *kernel);

/* The path of a vmlinux, fetched if need be. */
const char *kernel_vmlinux(struct kernel *kernel);

/* The vmlinuz that was named or is installed. */
const struct kernel_image *kernel_vmlinuz(struct kernel *kernel);

/* The list that was named, or the system's. It may be hidden. */
struct kallsyms *kernel_table(struct kernel *kernel, struct error *error);

/* The same, but perhaps only as far as its anchor. */
const struct kallsyms *kernel_table_start(struct kernel *kernel, struct error *error);

/* The one that is installed for the release. */
struct kallsyms *kernel_system_map(struct kernel *kernel);

/* The best list for when there is no index. */
const struct placed_table *kernel_placed_table(struct kernel *kernel);

/* The list that has the symbols of the modules. */
struct placed_table kernel_module_table(struct kernel *kernel);

/* The link address of _stext or _text, by the sections that even a stripped vmlinux has. */
bool image_anchor_vaddr(const struct kernel_image *image, const char *anchor, uint64_t *vaddr);

/* True when the addresses in kallsyms and sysfs are those of the boot that is asked about. */
bool kernel_is_same_boot(struct kernel *kernel);

/* Words the error for a hidden table, and returns false. */
bool kernel_fail_hidden(const struct kernel *kernel, struct error *error);

/* For messages: "6.1.0-59-amd64", a build ID, or "this kernel". */
const char *kernel_name(const struct kernel *kernel);
