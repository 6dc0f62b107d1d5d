/* One mapping, as /proc/PID/maps spells it. */
#pragma once

#include "base/memory.h"
#include "base/text.h"
#include "locate/vdso.h"

/* On any machine. */
#define SMALLEST_PAGE UINT64_C(4096)

/* The first three are ELF's PF_X, PF_W and PF_R. */
enum mapping_flags {
    MAPPING_EXECUTE = 1 << 0,
    MAPPING_WRITE = 1 << 1,
    MAPPING_READ = 1 << 2,
    MAPPING_HAS_PERMISSIONS = 1 << 3,
    MAPPING_SHARED = 1 << 4,
    MAPPING_NO_INODE = 1 << 5,     /* the line says that it has none */
    MAPPING_FILE_UNKNOWN = 1 << 6, /* its name does not tell which build was mapped */
};

struct mapping {
    uint64_t start, limit, offset;
    unsigned flags;
    uint64_t device, inode; /* 0 when not known */
    struct text name;       /* as the kernel gives it, with any " (deleted)"; may be empty */
    const char *build_id;   /* where whoever recorded the mapping knew it; otherwise NULL */
    uint32_t generation;    /* of the inode; 0 when not known */
    uint32_t tag;           /* the table owner's own */

    /* Set when the source itself placed a module here. `offset` is then the vaddr of `start`. */
    struct mapped_object *object;
};

/* "START-LIMIT [PERMS] OFFSET [DEVICE INODE] [NAME]". The name is borrowed from the line. */
bool mapping_parse(struct text line, struct mapping *mapping);

/* False for anonymous memory, and for the kernel's own, such as [heap]. */
bool mapping_has_file(const struct mapping *mapping);
bool mapping_is_vdso(const struct mapping *mapping);
bool mapping_is_deleted(const struct mapping *mapping);
bool mapping_may_execute(const struct mapping *mapping); /* true too when that is not known */
bool mapping_same_file(const struct mapping *a, const struct mapping *b);

/* The file's path, without " (deleted)" and the kernel's escapes. The caller frees it. */
char *mapping_path(const struct mapping *mapping);
