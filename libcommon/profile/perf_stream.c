#include "profile/perf_stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/report.h"

#define HEADER_SIZE 8
#define BLOCK_SIZE ((size_t)1 << 20)
#define LARGEST_RECORD ((size_t)1 << 16)

void perf_stream_deinit(struct perf_stream *stream)
{
    for (size_t i = 0; i < stream->blocks.count; i++)
        free(stream->blocks.items[i]);
    free(stream->blocks.items);
    ZSTD_freeDCtx(stream->zstd);
}

/* Blocks */

static struct record_block *take_block(struct perf_stream *stream)
{
    struct record_block *block = NULL;

    for (size_t i = 0; !block && i < stream->blocks.count; i++) {
        if (stream->blocks.items[i]->holders == 0)
            block = stream->blocks.items[i];
    }

    if (!block) {
        block = must_alloc(sizeof *block + BLOCK_SIZE);
        *ARRAY_PUSH(&stream->blocks) = block;
    }
    block->holders = 1;
    return block;
}

/* Where more may be put after what is unread, which is less than a record. */
static ZSTD_outBuffer make_room(struct perf_stream *stream, struct record_window *window)
{
    struct span *unread = &window->unread;
    size_t used =
        window->block ? (size_t)(unread->data - window->block->bytes) + unread->size : BLOCK_SIZE;

    if (BLOCK_SIZE - used < LARGEST_RECORD) {
        if (window->block)
            window->block->holders--;
        window->block = take_block(stream);

        if (unread->size)
            memmove(window->block->bytes, unread->data, unread->size);
        unread->data = window->block->bytes;
        used = unread->size;
    }
    return (ZSTD_outBuffer){window->block->bytes + used, BLOCK_SIZE - used};
}

/* Outer records */

static bool fail_at(const struct perf_stream *stream, const char *cause, struct error *error)
{
    return FAIL(error, "%s at byte %" PRIu64, cause, stream->position);
}

/* False when there are no more bytes to be had. */
static bool read_more(struct perf_stream *stream, struct error *error)
{
    if (!stream->source)
        return false;

    ZSTD_outBuffer room = make_room(stream, &stream->outer);
    ssize_t got = decompressor_read(stream->source, room.dst, room.size, error);

    if (got <= 0)
        stream->source = NULL;
    else
        stream->outer.unread.size += (size_t)got;
    return got > 0;
}

static bool read_at_least(struct perf_stream *stream, size_t size, struct error *error)
{
    while (stream->outer.unread.size < size) {
        if (!read_more(stream, error))
            return !error->message[0] && fail_at(stream, "ends early, inside the record", error);
    }
    return true;
}

/* Returns the record's whole size, of which only the header need be there. */
static inline size_t peek(const struct record_window *window, bool big_endian,
                          struct perf_record *record)
{
    struct cursor header = cursor_over(window->unread, big_endian);

    record->type = cursor_u32(&header);
    record->misc = cursor_u16(&header);
    return cursor_u16(&header);
}

static inline void take(struct record_window *window, size_t size, struct perf_record *record)
{
    record->body = (struct span){window->unread.data + HEADER_SIZE, size - HEADER_SIZE};
    record->block = window->block;
    window->unread = span_from(window->unread, size);
}

/* Unknown records are passed over, so only what no perf could have written is damage. */
static bool is_plausible(const struct perf_record *record, size_t size)
{
    return size >= HEADER_SIZE && record->type != 0 &&
           (size % 8 == 0 || (record->type >= RECORD_FIRST_OF_PERF && record->type <= UINT16_MAX));
}

static bool skip_payload(struct perf_stream *stream, uint64_t size, struct error *error)
{
    while (size && read_at_least(stream, 1, error)) {
        size_t part = MIN_OF(size, stream->outer.unread.size);

        stream->outer.unread = span_from(stream->outer.unread, part);
        stream->position += part;
        size -= part;
    }
    return size == 0;
}

static void start_unpacking(struct perf_stream *stream, const struct perf_record *record)
{
    struct cursor body = cursor_over(record->body, stream->big_endian);
    uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : 0;

    /* Under --aio some releases leave the size unset, and add no padding. */
    if (size == 0 || cursor_left(&body) - size >= 8)
        size = cursor_left(&body);

    if (!stream->zstd && !(stream->zstd = ZSTD_createDCtx()))
        report_out_of_memory();

    stream->packed = (ZSTD_inBuffer){record->body.data + body.position, size};
    stream->may_unpack_more = true;
}

static bool next_outer(struct perf_stream *stream, struct perf_record *record, struct error *error)
{
    if ((stream->outer.unread.size == 0 && !read_more(stream, error)) ||
        !read_at_least(stream, HEADER_SIZE, error))
        return false;

    size_t size = peek(&stream->outer, stream->big_endian, record);

    /* Padding takes a full one past what its size field holds. */
    if (size == 0 && record->type == RECORD_COMPRESSED2)
        size = LARGEST_RECORD;

    if (!is_plausible(record, size))
        return fail_at(stream, "is damaged: there is no record", error);
    if (!read_at_least(stream, size, error))
        return false;

    take(&stream->outer, size, record);
    stream->position += size;

    /* Only a header says where the next one is, but records of one size mostly come together. */
    if (size < stream->outer.unread.size / 2) {
        __builtin_prefetch(stream->outer.unread.data + CACHE_LINE_SIZE);
        __builtin_prefetch(stream->outer.unread.data + size);
        __builtin_prefetch(stream->outer.unread.data + 2 * size);
    }

    /* simpleperf has the tracing data inside the record, and perf after it. */
    if (record->type != RECORD_AUXTRACE &&
        (record->type != RECORD_TRACING_DATA || record->body.size > sizeof(uint64_t)))
        return true;

    struct cursor body = cursor_over(record->body, stream->big_endian);

    *record = (struct perf_record){record->type};
    return skip_payload(stream, cursor_uint(&body, record->type == RECORD_AUXTRACE ? 8 : 4), error);
}

/* Inner records. All the payloads are one zstd frame that never ends, and a record may span two. */

static bool unpack_more(struct perf_stream *stream, struct error *error)
{
    ZSTD_outBuffer room = make_room(stream, &stream->inner);

    if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &room, &stream->packed)))
        return fail_at(stream, "is damaged: corrupt zstd data ends", error);

    stream->inner.unread.size += room.pos;
    stream->may_unpack_more = stream->packed.pos < stream->packed.size || room.pos == room.size;
    return true;
}

bool perf_stream_next(struct perf_stream *stream, struct perf_record *record, struct error *error)
{
    for (;;) {
        if (stream->inner.unread.size >= HEADER_SIZE) {
            size_t size = peek(&stream->inner, stream->big_endian, record);

            if (!is_plausible(record, size))
                return fail_at(stream, "is damaged: no record is in the zstd data that ends",
                               error);
            if (size <= stream->inner.unread.size) {
                take(&stream->inner, size, record);
                return true;
            }
        }

        if (stream->may_unpack_more) {
            if (!unpack_more(stream, error))
                return false;
        } else if (!next_outer(stream, record, error)) {
            return stream->inner.unread.size && !error->message[0] &&
                   fail_at(stream, "ends early, inside a compressed record", error);
        } else if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2) {
            start_unpacking(stream, record);
        } else {
            return true;
        }
    }
}
