/*
 * The ELF files of some packages, laid end to end in one temporary file with no name, so that they
 * can be read in any order and nothing is left behind. A spool owns its members.
 */
#pragma once

#include "archive/reader.h"
#include "base/mapped_file.h"

struct spooled_member {
    char *name;     /* PACKAGE!/PATH */
    char *location; /* where it installs */
    uint64_t offset, size;
};

struct spool {
    struct {
        struct spooled_member *items;
        size_t count, capacity;
    } members;
    size_t packages;

    int descriptor; /* -1 until it is needed */
    struct mapped_file mapping;
};

void spool_init(struct spool *spool);
void spool_deinit(struct spool *spool);

/*
 * Keeps nothing of a package that cannot be read to its end. The error names the package, and its
 * code is ENOEXEC when the file is none.
 */
bool spool_add_package(struct spool *spool, const char *path, uint64_t max_unpacked,
                       struct error *error);

/* After this no package may be added, and the members' bytes may be asked for. */
bool spool_finish(struct spool *spool, struct error *error);
struct span spool_bytes(const struct spool *spool, const struct spooled_member *member);
