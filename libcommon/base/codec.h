/* Each compression library behind one set of calls. Only decompress.c uses this. */
#pragma once

#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/decompress.h"

enum codec_step { STEP_MORE, STEP_END, STEP_CORRUPT, STEP_NO_MEMORY };

/* What is left of the input and of the output. A step moves both on. */
struct codec_flow {
    struct span in; /* empty only when no more will come */
    uint8_t *out;
    size_t room;
};

/* liblz4 unpacks this format's blocks only whole. */
struct lz4_legacy {
    struct buffer packed, block;
    size_t given; /* of the block */
};

union decoder {
    z_stream gzip;
    lzma_stream xz;
    ZSTD_DCtx *zstd;
    LZ4F_dctx *lz4;
    struct lz4_legacy lz4_legacy;
    bz_stream bzip2;
};

/* A decoder starts as zeros, and serves one member of a file. `begin` fails for lack of memory. */
struct codec {
    const char *name;
    const char *magic;
    size_t magic_size;
    bool (*begin)(union decoder *decoder, const struct decompress_options *options);
    enum codec_step (*step)(union decoder *decoder, struct codec_flow *flow);
    void (*end)(union decoder *decoder);
};

/* The codec of a format that compression_detect() gave. That of COMPRESSION_NONE copies. */
const struct codec *codec_of(enum compression format);

/* zstd and lz4 have frames for other programs' data, which their decoders pass over. */
bool is_skippable_frame(struct span bytes);
