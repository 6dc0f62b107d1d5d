/*
 * A package that is being read, for this folder alone. reader.c describes and extracts its entries.
 * container.c opens its layers and checks them, as far as the package's own tool would. stream.c
 * unpacks the bytes of the inner layer.
 */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "archive/format.h"
#include "archive/reader.h"
#include "archive/rpm.h"
#include "base/mapped_file.h"

#define READ_SIZE ((size_t)256 << 10)

/* The members of a .deb, in their order. */
enum deb_stage { DEB_VERSION, DEB_CONTROL, DEB_DATA, DEB_DONE };

struct package_stream {
    struct decompressor *decompressor;
    int64_t position;  /* in the package's file */
    uint64_t unpacked; /* of all members */
    bool at_start, over_limit;
    const char *failure;     /* or NULL; libarchive does not always pass it on */
    const char *unsupported; /* the name of the format that it starts as, or NULL */
    uint8_t input[READ_SIZE], output[READ_SIZE];
};

struct package_reader {
    const struct package_options *options;
    int descriptor;
    struct mapped_file file; /* for headers only, so that the rest takes up no memory */
    enum package_format format;

    struct archive *outer; /* a .deb's ar or a zip, or NULL */
    struct archive *inner; /* the tar or cpio that is being read, or NULL */
    struct rpm rpm;
    struct rpm_cpio *rpm_cpio; /* stands between `inner` and us, or is NULL */

    enum deb_stage deb_stage;
    bool is_metadata; /* the inner archive installs nothing */
    bool is_plain;    /* the file is an archive without compression */
    bool has_entry;
    uint64_t skipped; /* bytes that were read only to get past them, or to check them */
    uint64_t charged; /* for the entries so far */

    char *link;
    uint8_t start[FORMAT_START_SIZE];
    size_t start_size;
    uint64_t declared_size;

    struct package_stream stream;
};

/* The next file that the package installs. Sets *header to NULL at the end. */
bool container_next(struct package_reader *reader, struct archive_entry **header,
                    struct error *error);

/* As read(2), from the entry that was given last. */
ssize_t container_read(struct package_reader *reader, void *out, size_t size, struct error *error);

bool container_fail_over_limit(const struct package_reader *reader, struct error *error);

/* Never NULL. */
const char *entry_name_of(struct archive_entry *header);

/* Starts on the file from where it stands, or on the outer archive's current member. */
void package_stream_begin(struct package_reader *reader);

/* An archive_read_callback, whose client data is the package's reader. */
la_ssize_t package_stream_read(struct archive *inner, void *context, const void **bytes);

/* Tells the options' `progress` how far the package's file has been read. */
void package_stream_report(struct package_reader *reader);
