#include "package/stream.h"

#include <stdlib.h>

#include "base/report.h"

#define BLOCK_SIZE ((size_t)256 << 10)
#define MOST_XZ_MEMORY (UINT64_C(2) << 30)
#define FIRST_THREADED_XZ 50040002
#define GZIP_WINDOW (16 + MAX_WBITS)

void package_stream_init(struct package_stream *stream, struct archive *outer,
                         const struct package_options *options)
{
    *stream = (struct package_stream){outer, options, .block = must_alloc(BLOCK_SIZE)};
}

void package_stream_deinit(struct package_stream *stream)
{
    if (stream->format == COMPRESSION_GZIP)
        inflateEnd(&stream->gzip);
    lzma_end(&stream->xz);
    free(stream->block);
    *stream = (struct package_stream){0};
}

static bool start_xz(struct package_stream *stream)
{
#if LZMA_VERSION >= FIRST_THREADED_XZ
    lzma_mt options = {
        .flags = LZMA_CONCATENATED,
        .threads = stream->options->threads,
        .memlimit_threading = stream->options->thread_memory,
        .memlimit_stop = MOST_XZ_MEMORY,
    };

    if (options.threads > 1 && lzma_stream_decoder_mt(&stream->xz, &options) == LZMA_OK)
        return true;
#endif
    return lzma_stream_decoder(&stream->xz, MOST_XZ_MEMORY, LZMA_CONCATENATED) == LZMA_OK;
}

static void start(struct package_stream *stream)
{
    stream->started = true;
    stream->format = compression_detect(stream->input);

    if ((stream->format == COMPRESSION_XZ && !start_xz(stream)) ||
        (stream->format == COMPRESSION_GZIP && inflateInit2(&stream->gzip, GZIP_WINDOW) != Z_OK))
        report_out_of_memory();
}

static bool refill(struct package_stream *stream)
{
    const void *bytes;
    size_t size;
    la_int64_t offset;
    int result = archive_read_data_block(stream->outer, &bytes, &size, &offset);
    uint64_t position = (uint64_t)archive_filter_bytes(stream->outer, -1);

    if (stream->options->progress)
        stream->options->progress(stream->options->context, position - stream->position);

    stream->position = position;
    stream->input_ended = result == ARCHIVE_EOF;
    if (result == ARCHIVE_OK)
        stream->input = (struct span){bytes, size};
    if (!stream->started)
        start(stream);
    return result == ARCHIVE_OK || result == ARCHIVE_EOF;
}

/* These take some of the input, and may give nothing yet. They are false for bad data. */
static bool step_xz(struct package_stream *stream, struct span *output)
{
    lzma_stream *xz = &stream->xz;

    xz->next_in = stream->input.data;
    xz->avail_in = stream->input.size;
    xz->next_out = stream->block;
    xz->avail_out = BLOCK_SIZE;

    lzma_ret result = lzma_code(xz, stream->input_ended ? LZMA_FINISH : LZMA_RUN);

    if (result == LZMA_MEM_ERROR)
        report_out_of_memory();

    stream->input = (struct span){xz->next_in, xz->avail_in};
    stream->ended = result == LZMA_STREAM_END;
    *output = (struct span){stream->block, BLOCK_SIZE - xz->avail_out};
    return result == LZMA_OK || stream->ended;
}

static bool step_gzip(struct package_stream *stream, struct span *output)
{
    z_stream *gzip = &stream->gzip;

    /* An .apk is several gzip members, and zeros may pad the last. */
    stream->ended = stream->between_members && (stream->input_ended || *stream->input.data == 0);
    if (stream->ended)
        return true;
    if (stream->between_members)
        inflateReset(gzip);

    gzip->next_in = (uint8_t *)stream->input.data;
    gzip->avail_in = (unsigned)stream->input.size;
    gzip->next_out = stream->block;
    gzip->avail_out = BLOCK_SIZE;

    int result = inflate(gzip, Z_NO_FLUSH);

    if (result == Z_MEM_ERROR)
        report_out_of_memory();

    stream->input = (struct span){gzip->next_in, gzip->avail_in};
    stream->between_members = result == Z_STREAM_END;
    *output = (struct span){stream->block, BLOCK_SIZE - gzip->avail_out};
    return result == Z_OK || result == Z_STREAM_END;
}

static bool step(struct package_stream *stream, struct span *output)
{
    if (stream->format == COMPRESSION_XZ)
        return step_xz(stream, output);
    if (stream->format == COMPRESSION_GZIP)
        return step_gzip(stream, output);

    *output = stream->input;
    stream->input.size = 0;
    stream->ended = stream->input_ended;
    return true;
}

la_ssize_t package_stream_read(struct archive *reader, void *context, const void **bytes)
{
    struct package_stream *stream = context;
    struct span output = {0};

    while (output.size == 0 && !stream->ended && !stream->failure) {
        if (stream->input.size == 0 && !stream->input_ended) {
            if (!refill(stream))
                stream->failure = "it ends early";
        } else if (!step(stream, &output)) {
            stream->failure = "its compressed data is damaged, or ends early";
        }
    }

    /* Padding belongs to no entry, so only here can an endless run of it be stopped. */
    uint64_t consumed = (uint64_t)MAX_OF(archive_filter_bytes(reader, 0), 0);

    stream->unpacked += output.size;
    stream->over_limit = MAX_OF(stream->unpacked, consumed) > stream->options->max_unpacked;
    if (stream->over_limit)
        stream->failure = "it is too large";

    *bytes = output.data;
    return stream->failure ? ARCHIVE_FATAL : (la_ssize_t)output.size;
}
