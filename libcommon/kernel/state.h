/* What a kernel is made of. For the files of this folder alone. */
#pragma once

#include "kernel/image.h"
#include "kernel/kallsyms.h"
#include "kernel/kernel.h"
#include "kernel/modules.h"
#include "kernel/symbols.h"

#define KERNEL_IMAGE_NAME "[kernel]"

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

/* A recording or a dump, in place of /proc and /sys. It must have `read_table` and `close`. */
struct kernel_source {
    bool (*read_table)(struct kernel *kernel, struct kallsyms *table, struct error *error);

    /* Fills in `modules.loaded`, if the source has not done so already. */
    void (*read_modules)(struct kernel *kernel);

    /* Adds the mapping for an address that the source can name by itself. False for any other. */
    bool (*place)(struct kernel *kernel, struct space *space, uint64_t address);

    /* Fills in `section_addresses` for a loaded module with a file. By default kallsyms does. */
    void (*place_sections)(struct kernel *kernel, struct kernel_module *module);

    bool (*read_memory)(struct kernel *kernel, uint64_t address, void *bytes, size_t size,
                        struct error *error);
    bool (*read_btf)(struct kernel *kernel, struct buffer *bytes, struct error *error);

    /* False when kallsyms is not to be believed about this address outside the image. */
    bool (*trusts_row)(struct kernel *kernel, const struct ksym *row, uint64_t address);

    void (*close)(void *state);
};

/* What names the code of the kernel itself, whose `module` is NULL, or of one of its modules. */
struct kernel_object {
    struct module *binary; /* a file or a listing */
    struct kernel_module *module;
};

struct kernel {
    struct kernel_request request;
    struct context *context;

    const struct kernel_source *source; /* or NULL */
    void *source_state;
    uint64_t table_shift; /* with a source: what to add to the numbers of the table that it read */

    bool has_system;           /* /proc and /sys are this kernel's */
    bool image_is_proven;      /* by the build ID of the system, whose kallsyms must then fit */
    bool prefers_listed_names; /* `table` is the kernel's own, with the aliases that it prints */
    uint16_t machine;          /* of a source that has memory */
    char *release, *build_id;

    struct kernel_image named_image, vmlinuz;
    bool vmlinuz_searched, system_map_searched;

    char *vmlinux_path;
    bool vmlinux_searched, vmlinux_has_dwarf;
    struct module *binary;
    struct attempt binary_attempt;

    struct kallsyms table, system_map;
    struct attempt table_attempt;

    uint64_t table_slide;
    struct attempt table_slide_attempt;
    struct listing image_listing, module_listing;
    struct module *listed_image;
    struct space *space;

    struct kernel_modules modules;
    unsigned epoch;
    double refreshed_at;
};

/* kernel_open() in two steps, for a source. */
struct kernel *kernel_create(const struct kernel_request *request);
bool kernel_open_named_files(struct kernel *kernel, struct error *error);

/* Modules and BPF programs come and go while we wait for input: forgets what may be stale. */
void kernel_refresh(struct kernel *kernel);

/* Searches this machine, and prefers a file with DWARF. The caller frees the path. */
char *kernel_find_module(struct kernel *kernel, const struct kernel_module *module);

/* These give NULL when there is none. `error` may be NULL. */

/* The index of vmlinux, which has symbols. */
struct module *kernel_binary(struct kernel *kernel);

/* The path of a vmlinux on this machine. The second asks the servers too. */
const char *kernel_local_vmlinux(struct kernel *kernel);
const char *kernel_vmlinux(struct kernel *kernel);

/* The vmlinuz that was named or is installed. */
const struct kernel_image *kernel_vmlinuz(struct kernel *kernel);

/* The list that was named, or the system's. It may be hidden. */
struct kallsyms *kernel_table(struct kernel *kernel, struct error *error);

/* The same if it is at hand. Otherwise `start`, which it reads only as far as the anchor. */
const struct kallsyms *kernel_table_start(struct kernel *kernel, struct kallsyms *start,
                                          struct error *error);

/* The one that is installed for the release. */
struct kallsyms *kernel_system_map(struct kernel *kernel);

/* The best list for the kernel itself, and the one that has the modules' symbols. Never NULL. */
struct listing *kernel_image_listing(struct kernel *kernel);
struct listing *kernel_module_listing(struct kernel *kernel);

/* The listing of a module, or of the kernel itself for NULL. The second prefers its file. */
struct kernel_object kernel_listed_object(struct kernel *kernel, struct kernel_module *module);
struct kernel_object kernel_object(struct kernel *kernel, struct kernel_module *module);

/* What names the kernel's own code, with its address - vaddr. NULL when it cannot be placed. */
struct module *kernel_placed_image(struct kernel *kernel, uint64_t *bias, struct error *error);

/* The module that an object of the space belongs to. */
static inline struct kernel_module *kernel_module_of(const struct kernel *kernel,
                                                     const struct mapped_object *object)
{
    return object->tag ? kernel->modules.known.items[object->tag - 1] : NULL;
}

/* True when the addresses in kallsyms and sysfs are those of the boot that is asked about. */
bool kernel_is_same_boot(struct kernel *kernel);

/* Words the error for a hidden table, and returns false. */
bool kernel_fail_hidden(const struct kernel *kernel, struct error *error);

/* For messages: "6.1.0-59-amd64", a build ID, or "this kernel". */
const char *kernel_name(const struct kernel *kernel);
