#include "base/codec.h"

#include <lz4.h>
#include <zstd_errors.h>

#define LZ4_LEGACY_MAGIC "\x02\x21\x4c\x18"
#define LZ4_LEGACY_BLOCK_SIZE (8 << 20)
#define LZ4_LEGACY_WORD 4
#define XZ_MEMORY_LIMIT (UINT64_C(2) << 30)
#define FIRST_THREADED_XZ 50040002

static void advance(struct codec_flow *flow, size_t consumed, size_t produced)
{
    flow->in = span_from(flow->in, consumed);
    flow->out += produced;
    flow->room -= produced;
}

static size_t copy_out(struct codec_flow *flow, struct span bytes)
{
    size_t size = MIN_OF(bytes.size, flow->room);

    if (bytes.data)
        memcpy(flow->out, bytes.data, size);
    advance(flow, 0, size);
    return size;
}

static enum codec_step copy_step(union decoder *decoder, struct codec_flow *flow)
{
    (void)decoder;
    if (flow->in.size == 0)
        return STEP_END;

    advance(flow, copy_out(flow, flow->in), 0);
    return STEP_MORE;
}

static bool gzip_begin(union decoder *decoder, const struct decompress_options *options)
{
    (void)options;
    return inflateInit2(&decoder->gzip, 16 + MAX_WBITS) == Z_OK;
}

static enum codec_step gzip_step(union decoder *decoder, struct codec_flow *flow)
{
    z_stream *stream = &decoder->gzip;

    stream->next_in = (uint8_t *)flow->in.data;
    stream->avail_in = (unsigned)flow->in.size;
    stream->next_out = flow->out;
    stream->avail_out = (unsigned)flow->room;

    int result = inflate(stream, Z_NO_FLUSH);

    advance(flow, flow->in.size - stream->avail_in, flow->room - stream->avail_out);
    if (result == Z_MEM_ERROR)
        return STEP_NO_MEMORY;
    return result == Z_STREAM_END ? STEP_END : result == Z_OK ? STEP_MORE : STEP_CORRUPT;
}

static void gzip_end(union decoder *decoder)
{
    inflateEnd(&decoder->gzip);
}

static bool xz_begin(union decoder *decoder, const struct decompress_options *options)
{
#if LZMA_VERSION >= FIRST_THREADED_XZ
    lzma_mt threaded = {
        .threads = options->threads,
        .memlimit_threading = options->thread_memory,
        .memlimit_stop = XZ_MEMORY_LIMIT,
    };

    if (threaded.threads > 1 && lzma_stream_decoder_mt(&decoder->xz, &threaded) == LZMA_OK)
        return true;
#else
    (void)options;
#endif
    return lzma_stream_decoder(&decoder->xz, XZ_MEMORY_LIMIT, 0) == LZMA_OK;
}

static enum codec_step xz_step(union decoder *decoder, struct codec_flow *flow)
{
    lzma_stream *stream = &decoder->xz;

    stream->next_in = flow->in.data;
    stream->avail_in = flow->in.size;
    stream->next_out = flow->out;
    stream->avail_out = flow->room;

    lzma_ret result = lzma_code(stream, flow->in.size ? LZMA_RUN : LZMA_FINISH);

    advance(flow, flow->in.size - stream->avail_in, flow->room - stream->avail_out);
    if (result == LZMA_MEM_ERROR)
        return STEP_NO_MEMORY;
    return result == LZMA_STREAM_END ? STEP_END : result == LZMA_OK ? STEP_MORE : STEP_CORRUPT;
}

static void xz_end(union decoder *decoder)
{
    lzma_end(&decoder->xz);
}

static bool zstd_begin(union decoder *decoder, const struct decompress_options *options)
{
    (void)options;
    decoder->zstd = ZSTD_createDCtx();

    /* For `zstd --long`. Only as much of the window as the data fills is ever touched. */
    return decoder->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(
                                decoder->zstd, ZSTD_d_windowLogMax,
                                ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound));
}

static enum codec_step zstd_step(union decoder *decoder, struct codec_flow *flow)
{
    ZSTD_inBuffer in = {flow->in.data, flow->in.size, 0};
    ZSTD_outBuffer out = {flow->out, flow->room, 0};
    size_t result = ZSTD_decompressStream(decoder->zstd, &out, &in);

    advance(flow, in.pos, out.pos);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return STEP_NO_MEMORY;
    return ZSTD_isError(result) ? STEP_CORRUPT : result == 0 ? STEP_END : STEP_MORE;
}

static void zstd_end(union decoder *decoder)
{
    ZSTD_freeDCtx(decoder->zstd);
}

static bool lz4_begin(union decoder *decoder, const struct decompress_options *options)
{
    (void)options;
    return !LZ4F_isError(LZ4F_createDecompressionContext(&decoder->lz4, LZ4F_VERSION));
}

static enum codec_step lz4_step(union decoder *decoder, struct codec_flow *flow)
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

/* Moves input into `packed` until that holds `size` bytes, and says whether it does. */
static bool collect(struct buffer *packed, struct codec_flow *flow, size_t size)
{
    size_t taken = packed->size < size ? MIN_OF(size - packed->size, flow->in.size) : 0;

    buffer_add(packed, flow->in.data, taken);
    advance(flow, taken, 0);
    return packed->size >= size;
}

static enum codec_step lz4_legacy_next_block(struct lz4_legacy *state, struct codec_flow *flow)
{
    struct buffer *packed = &state->packed;

    /* The kernel appends the unpacked size, as one more word. */
    if (flow->in.size == 0)
        return state->block.size && packed->size <= LZ4_LEGACY_WORD ? STEP_END : STEP_CORRUPT;
    if (!collect(packed, flow, LZ4_LEGACY_WORD))
        return STEP_MORE;

    if (span_starts_with(buffer_span(packed), LZ4_LEGACY_MAGIC, LZ4_LEGACY_WORD)) {
        packed->size = 0;
        return STEP_MORE;
    }

    struct cursor cursor = cursor_over(buffer_span(packed), false);
    uint32_t size = cursor_u32(&cursor);

    if (size > LZ4_COMPRESSBOUND(LZ4_LEGACY_BLOCK_SIZE))
        return flow->in.size ? STEP_CORRUPT : STEP_MORE;
    if (!collect(packed, flow, LZ4_LEGACY_WORD + (size_t)size))
        return STEP_MORE;

    state->block.size = state->given = packed->size = 0;

    int produced = LZ4_decompress_safe(packed->data + LZ4_LEGACY_WORD,
                                       buffer_room(&state->block, LZ4_LEGACY_BLOCK_SIZE), (int)size,
                                       LZ4_LEGACY_BLOCK_SIZE);

    if (produced <= 0)
        return produced == 0 ? STEP_END : STEP_CORRUPT;

    state->block.size = (size_t)produced;
    return STEP_MORE;
}

/* The legacy format has no end mark: it ends with a short block, or with the input. */
static enum codec_step lz4_legacy_step(union decoder *decoder, struct codec_flow *flow)
{
    struct lz4_legacy *state = &decoder->lz4_legacy;

    if (state->given == state->block.size)
        return lz4_legacy_next_block(state, flow);

    state->given += copy_out(flow, span_from(buffer_span(&state->block), state->given));
    return state->given == state->block.size && state->given < LZ4_LEGACY_BLOCK_SIZE ? STEP_END
                                                                                     : STEP_MORE;
}

static void lz4_legacy_end(union decoder *decoder)
{
    buffer_deinit(&decoder->lz4_legacy.packed);
    buffer_deinit(&decoder->lz4_legacy.block);
}

static bool bzip2_begin(union decoder *decoder, const struct decompress_options *options)
{
    (void)options;
    return BZ2_bzDecompressInit(&decoder->bzip2, 0, 0) == BZ_OK;
}

static enum codec_step bzip2_step(union decoder *decoder, struct codec_flow *flow)
{
    bz_stream *stream = &decoder->bzip2;

    stream->next_in = (char *)flow->in.data;
    stream->avail_in = (unsigned)flow->in.size;
    stream->next_out = (char *)flow->out;
    stream->avail_out = (unsigned)flow->room;

    int result = BZ2_bzDecompress(stream);

    advance(flow, flow->in.size - stream->avail_in, flow->room - stream->avail_out);
    if (result == BZ_MEM_ERROR)
        return STEP_NO_MEMORY;
    return result == BZ_STREAM_END ? STEP_END : result == BZ_OK ? STEP_MORE : STEP_CORRUPT;
}

static void bzip2_end(union decoder *decoder)
{
    BZ2_bzDecompressEnd(&decoder->bzip2);
}

static const struct codec codecs[] = {
    [COMPRESSION_NONE] = {"plain", "", 0, NULL, copy_step, NULL},
    [COMPRESSION_GZIP] = {"gzip", "\x1f\x8b\x08", 3, gzip_begin, gzip_step, gzip_end},
    [COMPRESSION_XZ] = {"xz", "\xfd\x37zXZ\0", 6, xz_begin, xz_step, xz_end},
    [COMPRESSION_ZSTD] = {"zstd", "\x28\xb5\x2f\xfd", 4, zstd_begin, zstd_step, zstd_end},
    [COMPRESSION_LZ4] = {"lz4", "\x04\x22\x4d\x18", 4, lz4_begin, lz4_step, lz4_end},
    [COMPRESSION_LZ4_LEGACY] = {"lz4", LZ4_LEGACY_MAGIC, 4, NULL, lz4_legacy_step, lz4_legacy_end},
    [COMPRESSION_BZIP2] = {"bzip2", "BZh", 3, bzip2_begin, bzip2_step, bzip2_end},
};

bool is_skippable_frame(struct span bytes)
{
    struct cursor cursor = cursor_over(bytes, false);

    return (cursor_u32(&cursor) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

enum compression compression_detect(struct span bytes)
{
    /* pzstd starts with one. */
    if (is_skippable_frame(bytes))
        return COMPRESSION_ZSTD;

    for (size_t i = COMPRESSION_GZIP; i < COUNT_OF(codecs); i++) {
        if (span_starts_with(bytes, codecs[i].magic, codecs[i].magic_size))
            return (enum compression)i;
    }
    return COMPRESSION_NONE;
}

const struct codec *codec_of(enum compression format)
{
    return &codecs[format];
}
