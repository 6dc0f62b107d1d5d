/*
 * Feeds a libarchive reader from a package's file, or from one member of an outer archive, and
 * unpacks on the way. libarchive would unpack xz on one thread, which is most of the work on a
 * large .deb, and it never checks gzip's CRC.
 */
#pragma once

#include <archive.h>

#include "archive/reader.h"
#include "archive/rpm.h"
#include "base/decompress.h"

/* Set the first four, which are borrowed, and zero the rest. */
struct package_stream {
    const struct package_options *options;
    int descriptor;        /* read from where it stands, when there is no outer archive */
    struct archive *outer; /* or NULL */
    struct rpm *rpm;       /* is shown what is read; or NULL */

    struct decompressor *decompressor;
    uint64_t position; /* in the package's file */
    uint64_t unpacked; /* of all members */
    bool at_start, over_limit;
    const char *failure;     /* or NULL; libarchive does not always pass it on */
    const char *unsupported; /* the name of the format that it starts as, or NULL */
    uint8_t *input, *output;
};

/* Starts on the file, or on the outer archive's current member. */
void package_stream_begin(struct package_stream *stream);
void package_stream_deinit(struct package_stream *stream);

/* An archive_read_callback, whose client data is the stream. */
la_ssize_t package_stream_read(struct archive *reader, void *context, const void **bytes);

/* Tells the options' `progress` how far the package's file has been read. */
void package_stream_report(struct package_stream *stream, uint64_t position);
