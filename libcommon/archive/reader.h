/*
 * Reads the files of a package, one after another: .deb, .rpm, .conda, and tar, cpio or zip under
 * any common compression. No program is run, and nothing is written under a name. One thread at a
 * time may use a reader.
 *
 * Errors give only a cause. Their code is 0 when the package is at fault, and ENOTSUP when it is in
 * a format that we know of and do not read.
 */
#pragma once

#include "base/decompress.h"

/* For the threads that unpack, shared by the packages that are open at once. */
#define UNPACKING_MEMORY (UINT64_C(512) << 20)

struct package_options {
    uint64_t max_unpacked;
    struct decompress_options unpacking;

    /* Told of each further piece of the package's file that has been read. It may be NULL. */
    void (*progress)(void *context, uint64_t bytes);
    void *context;
};

enum entry_kind { ENTRY_END, ENTRY_FILE, ENTRY_LINK, ENTRY_FOLDER };

/* Its strings last until the next entry. */
struct package_entry {
    enum entry_kind kind;
    const char *name; /* as the package gives it */
    bool is_private;  /* its mode keeps other users out; a zip's modes count for nothing */

    /* A hard link comes as a link to an absolute name. In cpio it may be the one with the data. */
    const char *target;     /* for ENTRY_LINK */
    const char *other_name; /* for ENTRY_FILE: an earlier name of the same file, or NULL */

    struct span start; /* the first FORMAT_START_SIZE bytes of a file */
};

/* A file taken out of a package: in memory, or when large, in a temporary file with no name. */
struct extracted {
    struct buffer bytes;
    int descriptor; /* or -1 */
};

/* Borrows the descriptor and the options. The error's code is ENOEXEC for an unknown format. */
struct package_reader *package_open(int descriptor, const struct package_options *options,
                                    struct error *error);
void package_close(struct package_reader *reader);

/* True for a .deb or an .rpm, whose names are always those of installed files. */
bool package_is_for_root(const struct package_reader *reader);

/* Passes over devices. After the end, or a failure, the reader can only be closed. */
bool package_next(struct package_reader *reader, struct package_entry *entry, struct error *error);

/* Takes out the file that package_next() just gave. Release it even after a failure. */
bool package_extract(struct package_reader *reader, struct extracted *file, struct error *error);
void extracted_deinit(struct extracted *file);

/* Writes it to a file in `folder`. If that fails, the error names the variable that chose the
 * folder. */
bool package_extract_into(struct package_reader *reader, int descriptor, const char *folder,
                          const char *variable, struct error *error);
