#include "archive/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "archive/format.h"
#include "base/file.h"
#include "base/report.h"

#define BLOCK_SIZE ((size_t)256 << 10)

void package_stream_deinit(struct package_stream *stream)
{
    decompressor_close(stream->decompressor);
    free(stream->input);
    free(stream->output);
    *stream = (struct package_stream){0};
}

void package_stream_report(struct package_stream *stream, uint64_t position)
{
    if (stream->options->progress && position > stream->position)
        stream->options->progress(stream->options->context, position - stream->position);
    stream->position = MAX_OF(stream->position, position);
}

static bool next_piece(void *context, struct span *piece, struct error *error)
{
    struct package_stream *stream = context;
    ssize_t got = stream->outer ? archive_read_data(stream->outer, stream->input, BLOCK_SIZE)
                                : file_read_some(stream->descriptor, stream->input, BLOCK_SIZE);

    if (got < 0) {
        stream->failure = "it ends early, or a member's checksum is wrong";
        return FAIL(error, "%s", stream->failure);
    }

    *piece = (struct span){stream->input, (size_t)got};
    if (stream->at_start)
        stream->unsupported = unsupported_format_name(*piece);
    if (stream->rpm)
        rpm_digest_payload(stream->rpm, *piece);

    stream->at_start = false;
    package_stream_report(stream, stream->outer ? (uint64_t)archive_filter_bytes(stream->outer, -1)
                                                : stream->position + piece->size);
    return true;
}

void package_stream_begin(struct package_stream *stream)
{
    struct decompress_options options = {stream->options->threads, stream->options->thread_memory};

    if (!stream->input) {
        stream->input = must_alloc(BLOCK_SIZE);
        stream->output = must_alloc(BLOCK_SIZE);
    }

    decompressor_close(stream->decompressor);
    stream->decompressor = decompressor_open(next_piece, stream, &options);
    stream->at_start = true;
}

/* Empty at the end, and after a failure. */
static size_t unpack_block(struct package_stream *stream)
{
    struct error error;

    if (stream->failure)
        return 0;

    ssize_t got = decompressor_read(stream->decompressor, stream->output, BLOCK_SIZE, &error);

    if (got < 0 && error.code == ENOMEM)
        report_out_of_memory();
    if (got < 0 && !stream->failure)
        stream->failure = "its compressed data is damaged, or ends early";
    return (size_t)MAX_OF(got, 0);
}

la_ssize_t package_stream_read(struct archive *reader, void *context, const void **bytes)
{
    struct package_stream *stream = context;
    size_t size = unpack_block(stream);

    /* Padding belongs to no entry, so only here can an endless run of it be stopped. */
    uint64_t consumed = (uint64_t)MAX_OF(archive_filter_bytes(reader, 0), 0);

    stream->unpacked += size;
    stream->over_limit = MAX_OF(stream->unpacked, consumed) > stream->options->max_unpacked;
    if (stream->over_limit)
        stream->failure = "it is too large";

    *bytes = stream->output;
    return stream->failure ? ARCHIVE_FATAL : (la_ssize_t)size;
}
