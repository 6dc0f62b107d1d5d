/* Unpacking of files and sections, within LIMIT_UNPACKED_SIZE. Errors give only a cause. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_XZ,
    COMPRESSION_ZSTD,
    COMPRESSION_LZ4,
    COMPRESSION_LZ4_LEGACY, /* what the kernel's build uses */
    COMPRESSION_BZIP2,
    COMPRESSION_ZLIB, /* has no magic number, so it is never detected */
};

#define COMPRESSION_MAGIC_SIZE 6

/* Tells by the first COMPRESSION_MAGIC_SIZE bytes. */
enum compression compression_detect(struct span bytes);

/* Appends the unpacked stream to `out`. Bytes that follow the stream are ignored. */
bool decompress(struct span packed, struct buffer *out, struct error *error);

/* Appends at least `size` bytes from the start of the stream, or all of a shorter one. */
bool decompress_start(struct span packed, size_t size, struct buffer *out, struct error *error);

/* Unpacks a zlib or zstd section into exactly `size` bytes. */
bool decompress_exactly(enum compression format, struct span packed, uint8_t *out, size_t size,
                        struct error *error);
