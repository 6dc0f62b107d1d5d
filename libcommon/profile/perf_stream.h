/*
 * The records of one part of a recording, in the order that they were written, with those of
 * `perf record -z` unpacked. A mapped part is read in place, and a pipe through blocks that are
 * reused. The stream borrows its input, and owns the blocks.
 */
#pragma once

#include <stdatomic.h>
#include <zstd.h>

#include "base/decompress.h"
#include "base/parallel.h"

#define SAMPLE_START_SIZE 320

/* What perf adds to the kernel's types, and what is newer than our <linux/perf_event.h>. */
enum {
    RECORD_CALLCHAIN_DEFERRED = 22,
    RECORD_FIRST_OF_PERF = 64,
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_THREAD_MAP = 73,
    RECORD_EVENT_UPDATE = 78,
    RECORD_TIME_CONV = 79,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    RECORD_SIMPLEPERF_EVENT_ID = 32774,
};

struct record_block {
    atomic_size_t holders; /* it is not reused while any record in it is held */
    uint8_t bytes[];
};

/* It lasts until the stream's next, or for as long as it is held. */
struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct span body;           /* without the header */
    struct record_block *block; /* NULL when it is mapped */
};

struct record_window {
    struct span unread;
    struct record_block *block;
};

/* Fill in `big_endian`, and `outer.unread` or `source`; zero the rest. */
struct perf_stream {
    bool big_endian;
    struct record_window outer;
    struct decompressor *source;
    uint64_t position; /* of the next outer record, for messages and progress */

    ZSTD_DCtx *zstd;
    ZSTD_inBuffer packed;
    bool may_unpack_more;
    struct record_window inner;

    struct {
        struct record_block **items;
        size_t count, capacity;
    } blocks;
};

void perf_stream_deinit(struct perf_stream *stream);

/* False at the end. If that came early, the error gives the cause; otherwise it is left alone. */
bool perf_stream_next(struct perf_stream *stream, struct perf_record *record, struct error *error);

/*
 * A sample has its chain and registers at its start, and the size of its stack at its end. gcc
 * drops a call of a function that only prefetches, so this must be inlined.
 */
static inline __attribute__((always_inline)) void
perf_record_prefetch(const struct perf_record *record)
{
    struct span body = record->body;

    for (size_t offset = 0; offset < MIN_OF(body.size, SAMPLE_START_SIZE);
         offset += CACHE_LINE_SIZE)
        __builtin_prefetch(body.data + offset);
    if (body.size > SAMPLE_START_SIZE)
        __builtin_prefetch(body.data + body.size - 2 * sizeof(uint64_t));
}

static inline void perf_record_hold(const struct perf_record *record)
{
    if (record->block)
        record->block->holders++;
}

static inline void perf_record_release(const struct perf_record *record)
{
    if (record->block)
        record->block->holders--;
}
