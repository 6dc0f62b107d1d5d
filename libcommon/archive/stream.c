#include "archive/stream.h"

#include <errno.h>
#include <stdlib.h>

#include "base/report.h"

#define BLOCK_SIZE ((size_t)256 << 10)

void package_stream_init(struct package_stream *stream, struct archive *outer,
                         const struct package_options *options)
{
    *stream = (struct package_stream){outer, options, .block = must_alloc(BLOCK_SIZE)};
}

void package_stream_deinit(struct package_stream *stream)
{
    decompressor_close(stream->decompressor);
    free(stream->block);
    *stream = (struct package_stream){0};
}

static bool next_piece(void *context, struct span *piece, struct error *error)
{
    struct package_stream *stream = context;

    *piece = stream->first;
    stream->first.size = 0;

    while (piece->size == 0 && !stream->input_ended) {
        const void *bytes;
        size_t size;
        la_int64_t offset;
        int result = archive_read_data_block(stream->outer, &bytes, &size, &offset);
        uint64_t position = (uint64_t)archive_filter_bytes(stream->outer, -1);

        if (stream->options->progress)
            stream->options->progress(stream->options->context, position - stream->position);

        stream->position = position;
        stream->input_ended = result == ARCHIVE_EOF;

        if (result == ARCHIVE_OK) {
            *piece = (struct span){bytes, size};
        } else if (!stream->input_ended) {
            stream->failure = "it ends early";
            return FAIL(error, "%s", stream->failure);
        }
    }
    return true;
}

static void start(struct package_stream *stream)
{
    struct decompress_options options = {stream->options->threads, stream->options->thread_memory};
    struct span first;
    struct error ignored;

    stream->started = true;
    if (!next_piece(stream, &first, &ignored))
        return;

    enum compression format = compression_detect(first);

    stream->first = first;
    if (format == COMPRESSION_XZ || format == COMPRESSION_GZIP)
        stream->decompressor = decompressor_open(next_piece, stream, &options);
}

/* Empty at the end, and after a failure. */
static struct span next_output(struct package_stream *stream)
{
    struct span piece;
    struct error error;

    if (!stream->started)
        start(stream);
    if (stream->failure)
        return (struct span){0};
    if (!stream->decompressor)
        return next_piece(stream, &piece, &error) ? piece : (struct span){0};

    ssize_t got = decompressor_read(stream->decompressor, stream->block, BLOCK_SIZE, &error);

    if (got < 0 && error.code == ENOMEM)
        report_out_of_memory();
    if (got < 0 && !stream->failure)
        stream->failure = "its compressed data is damaged, or ends early";
    return (struct span){stream->block, (size_t)MAX_OF(got, 0)};
}

la_ssize_t package_stream_read(struct archive *reader, void *context, const void **bytes)
{
    struct package_stream *stream = context;
    struct span output = next_output(stream);

    /* Padding belongs to no entry, so only here can an endless run of it be stopped. */
    uint64_t consumed = (uint64_t)MAX_OF(archive_filter_bytes(reader, 0), 0);

    stream->unpacked += output.size;
    stream->over_limit = MAX_OF(stream->unpacked, consumed) > stream->options->max_unpacked;
    if (stream->over_limit)
        stream->failure = "it is too large";

    *bytes = output.data;
    return stream->failure ? ARCHIVE_FATAL : (la_ssize_t)output.size;
}
