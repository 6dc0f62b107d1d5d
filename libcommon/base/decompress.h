/*
 * Unpacking: as a stream of any length in bounded memory, or whole, within LIMIT_UNPACKED_SIZE.
 * Errors give only a cause.
 */
#pragma once

#include <sys/types.h>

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

struct decompress_options {
    unsigned threads; /* for xz, as far as thread_memory allows */
    uint64_t thread_memory;
    bool ignore_trailer; /* or else what follows the last member is damage, unless it is padding */
};

/* Gives the next piece of the input, which lasts until the next call. An empty one is the end. */
typedef bool decompress_source(void *context, struct span *piece, struct error *error);

/*
 * The first bytes tell the format, and data in none passes through as it is. The input is borrowed,
 * and a descriptor is read from where it stands, so a pipe will do. `options` may be NULL.
 */
struct decompressor *decompressor_open(decompress_source *source, void *context,
                                       const struct decompress_options *options);
struct decompressor *decompressor_open_span(struct span packed,
                                            const struct decompress_options *options);
struct decompressor *decompressor_open_descriptor(int descriptor,
                                                  const struct decompress_options *options);
void decompressor_close(struct decompressor *stream);

/* As read(2): some bytes, 0 at the end, or -1, after which the stream can only be closed. */
ssize_t decompressor_read(struct decompressor *stream, void *out, size_t size, struct error *error);

/* Appends the next `size` bytes, or all that are left. */
bool decompressor_append(struct decompressor *stream, size_t size, struct buffer *out,
                         struct error *error);

/* Appends the unpacked stream to `out`. Bytes that follow the stream are ignored. */
bool decompress(struct span packed, struct buffer *out, struct error *error);

/* What its headers say that it unpacks to, at least. Only zstd's say, unless made from a pipe. */
uint64_t decompress_declared_size(struct span packed);

/* Appends the first `size` bytes of the stream, or all of a shorter one. */
bool decompress_start(struct span packed, size_t size, struct buffer *out, struct error *error);

/* Unpacks a zlib or zstd section into exactly `size` bytes. */
bool decompress_exactly(enum compression format, struct span packed, uint8_t *out, size_t size,
                        struct error *error);
