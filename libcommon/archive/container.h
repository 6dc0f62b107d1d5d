/*
 * Opens the layers of a package, and gives the headers of the files that it installs. All else in
 * it is read too, and checked as far as the package's own tool would. For reader.c alone.
 */
#pragma once

#include <archive_entry.h>

#include "archive/format.h"
#include "archive/stream.h"

/* The members of a .deb, in their order. */
enum deb_stage { DEB_VERSION, DEB_CONTROL, DEB_DATA, DEB_DONE };

/* All zero is a closed one. */
struct container {
    const struct package_options *options;
    enum package_format format;

    struct archive *outer; /* a .deb's ar or a zip, or NULL */
    struct archive *inner; /* the tar or cpio that is being read, or NULL */
    struct package_stream stream;
    struct rpm *rpm;
    struct rpm_cpio *rpm_cpio; /* stands between `inner` and us, or is NULL */

    enum deb_stage deb_stage;
    bool is_metadata; /* the inner archive installs nothing */
    bool is_plain;    /* the file is an archive without compression */
    bool has_entry;
    uint64_t zip_bytes; /* unpacked only to be checked */
};

/* Close it even after a failure. The errors are as in reader.h. */
bool container_open(struct container *container, int descriptor,
                    const struct package_options *options, struct error *error);
void container_close(struct container *container);

/* Sets *header to NULL at the end. */
bool container_next(struct container *container, struct archive_entry **header,
                    struct error *error);

/* As read(2), from the entry that was given last. */
ssize_t container_read(struct container *container, void *out, size_t size, struct error *error);

bool container_fail_over_limit(const struct container *container, struct error *error);

/* Never NULL. */
const char *entry_name_of(struct archive_entry *header);
