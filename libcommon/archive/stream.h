/*
 * Feeds one member of an outer archive to the libarchive reader of an inner one, unpacking xz and
 * gzip on the way. libarchive would unpack xz on one thread, which is most of the work on a large
 * .deb, and it never checks gzip's CRC. Other data passes through as it is.
 */
#pragma once

#include <archive.h>

#include "archive/reader.h"
#include "base/decompress.h"

struct package_stream {
    struct archive *outer; /* these two are borrowed */
    const struct package_options *options;

    struct decompressor *decompressor; /* or NULL */
    struct span first;                 /* read to learn the format, and not yet handed on */
    uint64_t position;                 /* in the package's file */
    uint64_t unpacked;
    bool started, input_ended;
    bool over_limit;
    const char *failure; /* or NULL; libarchive does not always pass it on */
    uint8_t *block;
};

void package_stream_init(struct package_stream *stream, struct archive *outer,
                         const struct package_options *options);
void package_stream_deinit(struct package_stream *stream);

/* An archive_read_callback, whose client data is the stream. */
la_ssize_t package_stream_read(struct archive *reader, void *context, const void **bytes);
