#include "base/decompress.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>

#include "base/codec.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/report.h"

#define READ_SIZE ((size_t)256 << 10)
#define MOST_AT_ONCE ((size_t)1 << 30) /* zlib and bzip2 count in unsigned ints */

enum stage { AT_START, IN_MEMBER, AFTER_MEMBER, AT_END };

struct decompressor {
    decompress_source *source; /* NULL once it has ended */
    void *context;
    struct decompress_options options;

    struct span input;    /* the source's last piece, or in `joined` */
    struct buffer joined; /* for a magic number that lies across pieces */

    int descriptor;
    struct buffer piece; /* read from the descriptor */

    enum stage stage;
    enum compression format;
    union decoder decoder;
};

struct decompressor *decompressor_open(decompress_source *source, void *context,
                                       const struct decompress_options *options)
{
    struct decompressor *stream = must_calloc(1, sizeof *stream);

    stream->source = source;
    stream->context = context;
    if (options)
        stream->options = *options;
    return stream;
}

struct decompressor *decompressor_open_span(struct span packed,
                                            const struct decompress_options *options)
{
    struct decompressor *stream = decompressor_open(NULL, NULL, options);

    stream->input = packed;
    return stream;
}

static bool read_descriptor(void *context, struct span *piece, struct error *error)
{
    struct decompressor *stream = context;
    char *room = buffer_room(&stream->piece, READ_SIZE);
    ssize_t got = file_read_some(stream->descriptor, room, READ_SIZE);

    if (got < 0) {
        error_set(error, errno, "%m");
        return false;
    }

    *piece = (struct span){(const uint8_t *)room, (size_t)got};
    return true;
}

struct decompressor *decompressor_open_descriptor(int descriptor,
                                                  const struct decompress_options *options)
{
    struct decompressor *stream = decompressor_open(read_descriptor, NULL, options);

    stream->context = stream;
    stream->descriptor = descriptor;
    return stream;
}

static void end_member(struct decompressor *stream)
{
    if (stream->stage == IN_MEMBER && codec_of(stream->format)->end)
        codec_of(stream->format)->end(&stream->decoder);
    stream->stage = AFTER_MEMBER;
}

void decompressor_close(struct decompressor *stream)
{
    if (!stream)
        return;

    end_member(stream);
    buffer_deinit(&stream->joined);
    buffer_deinit(&stream->piece);
    free(stream);
}

/* Leaves at least `size` bytes in the input, or all that there are. */
static bool look_ahead(struct decompressor *stream, size_t size, struct error *error)
{
    while (stream->source && stream->input.size < size) {
        struct buffer joined = {0};
        struct span piece = {0};

        buffer_add(&joined, stream->input.data, stream->input.size);
        buffer_deinit(&stream->joined);
        stream->joined = joined;

        if (!stream->source(stream->context, &piece, error))
            return false;
        if (piece.size == 0)
            stream->source = NULL;

        if (joined.size)
            buffer_add(&stream->joined, piece.data, piece.size);
        stream->input = joined.size ? buffer_span(&stream->joined) : piece;
    }
    return true;
}

static bool fail_corrupt(const struct decompressor *stream, struct error *error)
{
    return FAIL(error, "truncated or corrupt %s data", codec_of(stream->format)->name);
}

/* xz allows zeros between members. */
static bool skip_padding(struct decompressor *stream, struct error *error)
{
    while (look_ahead(stream, 1, error)) {
        if (stream->input.size == 0 || stream->input.data[0])
            return true;
        stream->input = span_from(stream->input, 1);
    }
    return false;
}

static bool at_skippable_frame(const struct decompressor *stream)
{
    return stream->format == COMPRESSION_LZ4 && is_skippable_frame(stream->input);
}

/* Parallel compressors write several members, one after another. */
static bool begin_member(struct decompressor *stream, struct error *error)
{
    if (stream->format == COMPRESSION_XZ && !skip_padding(stream, error))
        return false;
    if (!look_ahead(stream, COMPRESSION_MAGIC_SIZE, error))
        return false;

    if (stream->stage == AT_START)
        stream->format = compression_detect(stream->input);

    if (stream->input.size == 0 ||
        (compression_detect(stream->input) != stream->format && !at_skippable_frame(stream))) {
        stream->stage = AT_END;
        return stream->options.ignore_trailer || stream->input.size == 0 ||
               stream->input.data[0] == 0 || fail_corrupt(stream, error);
    }

    const struct codec *codec = codec_of(stream->format);

    memset(&stream->decoder, 0, sizeof stream->decoder);
    if (codec->begin && !codec->begin(&stream->decoder, &stream->options))
        report_out_of_memory();

    stream->stage = IN_MEMBER;
    return true;
}

/* Takes some input, and may give nothing yet. */
static bool step(struct decompressor *stream, struct codec_flow *flow, struct error *error)
{
    if (!look_ahead(stream, 1, error))
        return false;

    size_t offered = MIN_OF(stream->input.size, MOST_AT_ONCE);
    size_t room = flow->room;

    flow->in = (struct span){stream->input.data, offered};

    enum codec_step result = codec_of(stream->format)->step(&stream->decoder, flow);

    stream->input = span_from(stream->input, offered - flow->in.size);

    if (result == STEP_NO_MEMORY) {
        error_set(error, ENOMEM, "out of memory while unpacking");
        return false;
    }
    if (result == STEP_CORRUPT || (result == STEP_MORE && offered == 0 && flow->room == room))
        return fail_corrupt(stream, error);
    if (result == STEP_END)
        end_member(stream);
    return true;
}

ssize_t decompressor_read(struct decompressor *stream, void *out, size_t size, struct error *error)
{
    size_t room = MIN_OF(size, MOST_AT_ONCE);
    struct codec_flow flow = {.out = out, .room = room};

    while (room && flow.room == room && stream->stage != AT_END) {
        if (!(stream->stage == IN_MEMBER ? step(stream, &flow, error)
                                         : begin_member(stream, error)))
            return -1;
    }
    return (ssize_t)(room - flow.room);
}

/* Unlike buffer_room, this fails softly: a file that unpacks too far must cost only itself. */
static bool make_room(struct buffer *out, struct error *error)
{
    if (out->capacity > out->size)
        return true;

    size_t capacity = out->size + out->size / 2 + 4096;
    char *data = realloc(out->data, capacity);

    if (!data) {
        error_set(error, ENOMEM, "out of memory after unpacking %zu MiB", out->size >> 20);
        return false;
    }

    out->data = data;
    out->capacity = capacity;
    return true;
}

static bool check_size(uint64_t size, struct error *error)
{
    return size <= LIMIT_UNPACKED_SIZE ||
           FAIL_AS(error, ERROR_LIMIT, "unpacks to more than the limit of %d GiB",
                   (int)(LIMIT_UNPACKED_SIZE >> 30));
}

uint64_t decompress_declared_size(struct span packed)
{
    uint64_t total = 0;

    while (compression_detect(packed) == COMPRESSION_ZSTD && total <= LIMIT_UNPACKED_SIZE) {
        uint64_t size = ZSTD_getFrameContentSize(packed.data, packed.size);
        size_t frame_size = ZSTD_findFrameCompressedSize(packed.data, packed.size);

        if (size >= ZSTD_CONTENTSIZE_ERROR || ZSTD_isError(frame_size))
            break;
        total += MIN_OF(size, LIMIT_UNPACKED_SIZE + 1);
        packed = span_from(packed, frame_size);
    }
    return total;
}

bool decompressor_append(struct decompressor *stream, size_t size, struct buffer *out,
                         struct error *error)
{
    for (ssize_t got = 1; got && size;) {
        if (!check_size(out->size, error) || !make_room(out, error))
            return false;

        got = decompressor_read(stream, out->data + out->size,
                                MIN_OF(out->capacity - out->size, size), error);
        if (got < 0)
            return false;

        out->size += (size_t)got;
        size -= (size_t)got;
    }
    return true;
}

bool decompress_start(struct span packed, size_t size, struct buffer *out, struct error *error)
{
    if (compression_detect(packed) == COMPRESSION_NONE)
        return FAIL(error, "not compressed in a known format");

    struct decompressor *stream =
        decompressor_open_span(packed, &(struct decompress_options){.ignore_trailer = true});
    bool unpacked = decompressor_append(stream, size, out, error);

    decompressor_close(stream);
    return unpacked;
}

bool decompress(struct span packed, struct buffer *out, struct error *error)
{
    if (check_size(decompress_declared_size(packed), error) &&
        decompress_start(packed, SIZE_MAX, out, error))
        return true;

    if (error->code == ENOMEM)
        error_set(error, ENOMEM, "%s, short of the limit of %d GiB", error->message,
                  (int)(LIMIT_UNPACKED_SIZE >> 30));
    return false;
}

bool decompress_exactly(enum compression format, struct span packed, uint8_t *out, size_t size,
                        struct error *error)
{
    if (format == COMPRESSION_ZSTD)
        return ZSTD_decompress(out, size, packed.data, packed.size) == size ||
               FAIL(error, "truncated or corrupt zstd data");

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();

    if (!inflater)
        report_out_of_memory();

    enum libdeflate_result result =
        libdeflate_zlib_decompress(inflater, packed.data, packed.size, out, size, NULL);

    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS || FAIL(error, "truncated or corrupt zlib data");
}
