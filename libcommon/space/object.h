/* An ELF object that a process has mapped: which file it is, and whether that can be believed. */
#pragma once

#include "locate/judge.h"
#include "module/module.h"
#include "space/mapping.h"

struct space;

struct code_address;

struct mapped_object {
    char *path;           /* as the process knew it: /lib/x.so, [vdso] or app.apk!/lib/x.so */
    const char *build_id; /* or NULL */

    /* The file, or else its first page out of the process's memory. NULL when there is neither. */
    struct elf_file *elf;
    const struct elf_layout *layout; /* of that, or of its module; or NULL */
    char *claimed_id;                /* owns `build_id` when neither does */
    char *failure;                   /* why there is no file */
    bool is_not_elf;
    bool is_refused;   /* a file was found, and is not the one that was mapped */
    bool is_generated; /* a JIT compiler's code, whose vaddrs are made up and are not shown */
    bool is_verified;  /* `elf` is known to be what was mapped */
    bool is_whole;     /* `elf` is in memory, and is all of the object */
    bool is_assumed;   /* our own vDSO stands in for one that was not saved */

    /* The way to the file, when there is one. */
    char *file, *location, *root;
    struct file_identity identity;
    uint64_t part_offset, part_size; /* of a member of a zip; otherwise 0 */
    uint64_t header_address;         /* where its first page was read from, or 0 */

    /* For the space that owns it. */
    struct mapped_object *same_file;
    bool is_due_retry; /* it had no file, and that may have come since */
    struct module *module;
    char *module_failure;
    unsigned module_epoch; /* the context's, at that failure */
    unsigned reading;      /* of the mappings, when the file was last found unchanged */

    /* For a kernel, whose symbols each run up to the next. It may replace the module's answer. */
    void (*choose_symbol)(void *chooser, const struct code_address *code,
                          struct index_symbol *symbol);
    void *chooser;
    bool has_made_up_vaddrs; /* as a kernel module and kallsyms have; they are not shown */

    uint32_t tag; /* 0 at first, and then the caller's own */
};

/* Never NULL: one that cannot be opened has a `failure`. The mapping is the space's. */
struct mapped_object *object_open(struct space *space, const struct mapping *mapping,
                                  const char *build_id);
void object_close(struct mapped_object *object);

/* Takes over a hold. The module gives the layout and the build ID. */
void object_take_module(struct mapped_object *object, struct module *module);

/* True for NULL, a memfd, and a file that is no ELF file: compilers run their code from these. */
bool object_may_be_generated(const struct mapped_object *object);

/* The whole run-time file, or NULL. It is borrowed. */
const struct elf_file *object_runtime_file(const struct mapped_object *object);

/* Given a mapping of the same file: false when it is of another part of a zip. */
bool object_covers(const struct mapped_object *object, const struct mapping *mapping);

/* True when its file has gone, or is not as it was when opened. */
bool object_file_changed(const struct mapped_object *object);

/* The files of the space that were not found, or were refused, will be sought again. */
void space_retry_missing_files(struct space *space);
