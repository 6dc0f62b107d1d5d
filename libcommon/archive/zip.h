/*
 * Where the members of a zip or an APK lie. A loader maps a library straight out of one, if it is
 * stored without compression. Nothing is unpacked, and the names are borrowed.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* Between an archive's path and a member's name, as Android writes them. */
#define ZIP_SEPARATOR "!/"

struct zip_reader {
    struct span bytes;
    struct cursor directory;
    uint64_t shift; /* the size of whatever was put before the archive */
};

struct zip_member {
    struct text name;
    uint64_t offset, size; /* of its bytes, which are inside the archive */
};

/* False when this is no zip. */
bool zip_reader_init(struct zip_reader *reader, struct span bytes);

/* The next member that is an ELF file stored as it is. */
bool zip_next_elf(struct zip_reader *reader, struct zip_member *member);

/* Tools read one header or the other, so they must agree. The error gives only a cause. */
bool zip_check_headers(struct span bytes, struct error *error);

/* Fills in where the member with `member->name` lies, in the zip at `path`. */
bool zip_find_elf(const char *path, struct zip_member *member, struct error *error);
