#include "base/decompress.h"

#include <bzlib.h>
#include <errno.h>
#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "base/limits.h"
#include "base/report.h"

#define LZ4_LEGACY_MAGIC "\x02\x21\x4c\x18"
#define LZ4_LEGACY_BLOCK_SIZE ((size_t)8 << 20)
#define XZ_MEMORY_LIMIT (UINT64_C(2) << 30)
#define MOST_AT_ONCE ((size_t)1 << 30) /* zlib and bzip2 count in unsigned ints */

enum step { STEP_MORE, STEP_END, STEP_CORRUPT };

/* What is left of the input and of the output. A decoder's step moves both on. */
struct flow {
    struct span in;
    uint8_t *out;
    size_t room;
};

union decoder {
    z_stream gzip;
    lzma_stream xz;
    ZSTD_DCtx *zstd;
    LZ4F_dctx *lz4;
    bz_stream bzip2;
};

struct format {
    const char *name;
    const char *magic;
    size_t magic_size;
    size_t least_room;
    bool (*begin)(union decoder *decoder);
    enum step (*step)(union decoder *decoder, struct flow *flow);
    void (*end)(union decoder *decoder);
};

static void advance(struct flow *flow, size_t consumed, size_t produced)
{
    flow->in = span_from(flow->in, consumed);
    flow->out += produced;
    flow->room -= produced;
}

static bool gzip_begin(union decoder *decoder)
{
    return inflateInit2(&decoder->gzip, 16 + MAX_WBITS) == Z_OK;
}

static enum step gzip_step(union decoder *decoder, struct flow *flow)
{
    z_stream *stream = &decoder->gzip;

    stream->next_in = (uint8_t *)flow->in.data;
    stream->avail_in = (unsigned)MIN_OF(flow->in.size, MOST_AT_ONCE);
    stream->next_out = flow->out;
    stream->avail_out = (unsigned)flow->room;

    int result = inflate(stream, Z_NO_FLUSH);

    advance(flow, (size_t)(stream->next_in - flow->in.data), flow->room - stream->avail_out);
    return result == Z_STREAM_END ? STEP_END : result == Z_OK ? STEP_MORE : STEP_CORRUPT;
}

static void gzip_end(union decoder *decoder)
{
    inflateEnd(&decoder->gzip);
}

static bool xz_begin(union decoder *decoder)
{
    return lzma_stream_decoder(&decoder->xz, XZ_MEMORY_LIMIT, 0) == LZMA_OK;
}

static enum step xz_step(union decoder *decoder, struct flow *flow)
{
    lzma_stream *stream = &decoder->xz;

    stream->next_in = flow->in.data;
    stream->avail_in = flow->in.size;
    stream->next_out = flow->out;
    stream->avail_out = flow->room;

    lzma_ret result = lzma_code(stream, LZMA_RUN);

    advance(flow, flow->in.size - stream->avail_in, flow->room - stream->avail_out);
    return result == LZMA_STREAM_END ? STEP_END : result == LZMA_OK ? STEP_MORE : STEP_CORRUPT;
}

static void xz_end(union decoder *decoder)
{
    lzma_end(&decoder->xz);
}

static bool zstd_begin(union decoder *decoder)
{
    decoder->zstd = ZSTD_createDCtx();
    return decoder->zstd != NULL;
}

static enum step zstd_step(union decoder *decoder, struct flow *flow)
{
    ZSTD_inBuffer in = {flow->in.data, flow->in.size, 0};
    ZSTD_outBuffer out = {flow->out, flow->room, 0};
    size_t result = ZSTD_decompressStream(decoder->zstd, &out, &in);

    advance(flow, in.pos, out.pos);
    return ZSTD_isError(result) ? STEP_CORRUPT : result == 0 ? STEP_END : STEP_MORE;
}

static void zstd_end(union decoder *decoder)
{
    ZSTD_freeDCtx(decoder->zstd);
}

static bool lz4_begin(union decoder *decoder)
{
    return !LZ4F_isError(LZ4F_createDecompressionContext(&decoder->lz4, LZ4F_VERSION));
}

static enum step lz4_step(union decoder *decoder, struct flow *flow)
{
    size_t consumed = flow->in.size;
    size_t produced = flow->room;
    size_t result =
        LZ4F_decompress(decoder->lz4, flow->out, &produced, flow->in.data, &consumed, NULL);

    if (LZ4F_isError(result))
        return STEP_CORRUPT;

    advance(flow, consumed, produced);
    return result == 0 ? STEP_END : STEP_MORE;
}

static void lz4_end(union decoder *decoder)
{
    LZ4F_freeDecompressionContext(decoder->lz4);
}

/* The legacy format has no end mark: it ends with a short block, or with the input. */
static enum step lz4_legacy_step(union decoder *decoder, struct flow *flow)
{
    struct cursor cursor = cursor_over(flow->in, false);

    (void)decoder;
    if (span_starts_with(flow->in, LZ4_LEGACY_MAGIC, 4))
        cursor_skip(&cursor, 4);

    struct span block = cursor_span(&cursor, cursor_u32(&cursor));

    if (cursor.failed || block.size > INT_MAX)
        return STEP_CORRUPT;

    int produced = LZ4_decompress_safe((const char *)block.data, (char *)flow->out, (int)block.size,
                                       (int)LZ4_LEGACY_BLOCK_SIZE);

    if (produced < 0)
        return STEP_CORRUPT;

    /* The kernel appends the unpacked size, as four more bytes. */
    advance(flow, cursor.position, (size_t)produced);
    return (size_t)produced < LZ4_LEGACY_BLOCK_SIZE || flow->in.size <= 4 ? STEP_END : STEP_MORE;
}

static bool bzip2_begin(union decoder *decoder)
{
    return BZ2_bzDecompressInit(&decoder->bzip2, 0, 0) == BZ_OK;
}

static enum step bzip2_step(union decoder *decoder, struct flow *flow)
{
    bz_stream *stream = &decoder->bzip2;
    size_t offered = MIN_OF(flow->in.size, MOST_AT_ONCE);

    stream->next_in = (char *)flow->in.data;
    stream->avail_in = (unsigned)offered;
    stream->next_out = (char *)flow->out;
    stream->avail_out = (unsigned)flow->room;

    int result = BZ2_bzDecompress(stream);

    advance(flow, offered - stream->avail_in, flow->room - stream->avail_out);
    return result == BZ_STREAM_END ? STEP_END : result == BZ_OK ? STEP_MORE : STEP_CORRUPT;
}

static void bzip2_end(union decoder *decoder)
{
    BZ2_bzDecompressEnd(&decoder->bzip2);
}

static const struct format formats[] = {
    [COMPRESSION_GZIP] = {"gzip", "\x1f\x8b\x08", 3, 1, gzip_begin, gzip_step, gzip_end},
    [COMPRESSION_XZ] = {"xz", "\xfd\x37zXZ\0", 6, 1, xz_begin, xz_step, xz_end},
    [COMPRESSION_ZSTD] = {"zstd", "\x28\xb5\x2f\xfd", 4, 1, zstd_begin, zstd_step, zstd_end},
    [COMPRESSION_LZ4] = {"lz4", "\x04\x22\x4d\x18", 4, 1, lz4_begin, lz4_step, lz4_end},
    [COMPRESSION_LZ4_LEGACY] = {"lz4", LZ4_LEGACY_MAGIC, 4, LZ4_LEGACY_BLOCK_SIZE, NULL,
                                lz4_legacy_step, NULL},
    [COMPRESSION_BZIP2] = {"bzip2", "BZh", 3, 1, bzip2_begin, bzip2_step, bzip2_end},
};

enum compression compression_detect(struct span bytes)
{
    for (size_t i = COMPRESSION_GZIP; i < COUNT_OF(formats); i++) {
        if (span_starts_with(bytes, formats[i].magic, formats[i].magic_size))
            return (enum compression)i;
    }
    return COMPRESSION_NONE;
}

/* Unlike buffer_room, this fails softly: a file that unpacks too far must cost only itself. */
static bool make_room(struct buffer *out, size_t least, struct error *error)
{
    if (out->capacity - out->size >= least)
        return true;

    size_t capacity = out->size + MAX_OF(least, out->size / 2 + 4096);
    char *data = realloc(out->data, capacity);

    if (!data) {
        error_set(error, ENOMEM, "out of memory after unpacking %zu MiB", out->size >> 20);
        return false;
    }

    out->data = data;
    out->capacity = capacity;
    return true;
}

/* Unpacks one member of a file: up to its end mark, or until `out` holds `enough`. */
static bool run_decoder(const struct format *format, union decoder *decoder, struct span *packed,
                        size_t enough, struct buffer *out, struct error *error)
{
    for (enum step step = STEP_MORE; step == STEP_MORE && out->size < enough;) {
        if (out->size > LIMIT_UNPACKED_SIZE)
            return FAIL(error, "unpacks to more than the limit of %d GiB",
                        (int)(LIMIT_UNPACKED_SIZE >> 30));
        if (!make_room(out, format->least_room, error))
            return false;

        size_t wanted = MIN_OF(MAX_OF(enough - out->size, format->least_room), MOST_AT_ONCE);
        size_t room = MIN_OF(out->capacity - out->size, wanted);
        struct flow flow = {*packed, (uint8_t *)out->data + out->size, room};

        step = format->step(decoder, &flow);

        bool stuck = step == STEP_MORE && flow.room == room && flow.in.size == packed->size;

        if (step == STEP_CORRUPT || stuck)
            return FAIL(error, "truncated or corrupt %s data", format->name);

        out->size += room - flow.room;
        *packed = flow.in;
    }
    return true;
}

bool decompress_start(struct span packed, size_t size, struct buffer *out, struct error *error)
{
    enum compression kind = compression_detect(packed);
    const struct format *format = &formats[kind];
    size_t enough = size > SIZE_MAX - out->size ? SIZE_MAX : out->size + size;
    bool unpacked;

    if (kind == COMPRESSION_NONE)
        return FAIL(error, "not compressed in a known format");

    /* Parallel compressors write several members, one after another. */
    do {
        union decoder decoder;

        memset(&decoder, 0, sizeof decoder);
        if (format->begin && !format->begin(&decoder))
            report_out_of_memory();

        unpacked = run_decoder(format, &decoder, &packed, enough, out, error);
        if (format->end)
            format->end(&decoder);
    } while (unpacked && out->size < enough && compression_detect(packed) == kind);

    return unpacked;
}

bool decompress(struct span packed, struct buffer *out, struct error *error)
{
    return decompress_start(packed, SIZE_MAX, out, error);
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
