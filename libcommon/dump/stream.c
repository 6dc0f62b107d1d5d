#include "dump/stream.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/decompress.h"
#include "base/limits.h"
#include "base/report.h"
#include "base/sort.h"
#include "space/core_file.h"

#define FLAT_HEADER_SIZE 4096
#define LARGEST_DUMP (UINT64_C(1) << 50)
#define CHUNK_SIZE ((size_t)1 << 16)

struct flat_record {
    uint64_t start, limit; /* in the reassembled dump */
    uint64_t position;     /* in the file */
};

static bool read_at(int descriptor, uint64_t position, void *bytes, size_t size)
{
    return position < LARGEST_DUMP &&
           pread(descriptor, bytes, size, (off_t)position) == (ssize_t)size;
}

/* Most of a dump is often zeros, which become holes. */
static bool unpack_to(int scratch, struct decompressor *packed, const char *path,
                      struct error *error)
{
    AUTO_FREE char *chunk = must_alloc(CHUNK_SIZE);
    uint64_t size = 0;
    ssize_t got;

    while ((got = decompressor_read(packed, chunk, CHUNK_SIZE, error)) > 0) {
        bool is_zero = chunk[0] == 0 && memcmp(chunk, chunk + 1, (size_t)got - 1) == 0;

        if (is_zero ? lseek(scratch, got, SEEK_CUR) < 0
                    : !file_write_all(scratch, chunk, (size_t)got))
            return FAIL_ERRNO(error, file_scratch_directory());
        report_progress("unpacking the dump", size += (uint64_t)got, 0);
    }

    report_progress_end();
    if (got < 0)
        report_warning("%s: %s; what came before is used", path, error->message);
    return ftruncate(scratch, (off_t)size) == 0 || FAIL_ERRNO(error, file_scratch_directory());
}

static bool unpack(struct dump_stream *stream, struct error *error)
{
    AUTO_CLOSE int source = stream->descriptor;
    struct stat status;

    stream->descriptor = file_open_nameless(file_scratch_directory());
    if (stream->descriptor < 0)
        return FAIL_ERRNO(error, file_scratch_directory());

    struct decompressor *packed = decompressor_open_descriptor(source, NULL);
    bool is_unpacked = unpack_to(stream->descriptor, packed, stream->path, error);

    decompressor_close(packed);
    if (!is_unpacked)
        return false;
    if (fstat(stream->descriptor, &status) != 0)
        return FAIL_ERRNO(error, stream->path);

    stream->identity = file_identity_of(&status);
    return true;
}

/* Each record stands for a seek and a write, so where they overlap the last in the file wins. */
static void separate_overlaps(struct dump_stream *stream)
{
    struct flat_record *records = stream->records.items;
    struct {
        struct keyed *items;
        size_t count, capacity;
    } overlapping = {0};
    uint64_t reach = 0;

    for (size_t i = 0; i < stream->records.count; i++) {
        if (records[i].start < reach ||
            (i + 1 < stream->records.count && records[i + 1].start < records[i].limit))
            *ARRAY_PUSH(&overlapping) = (struct keyed){records[i].position, i};
        reach = MAX_OF(reach, records[i].limit);
    }

    sort_by_key(overlapping.items, overlapping.count, sizeof *overlapping.items);
    for (size_t i = 0; i < overlapping.count; i++) {
        const struct flat_record *record = &records[overlapping.items[i].position];

        mapping_table_add(
            &stream->rewritten,
            (struct mapping){record->start, record->limit, record->position, .name = text_of("")});
    }
    free(overlapping.items);
}

static void index_records(struct dump_stream *stream)
{
    uint64_t position = FLAT_HEADER_SIZE;
    uint64_t header[2];

    while (read_at(stream->descriptor, position, header, sizeof header)) {
        uint64_t start = be64toh(header[0]);

        stream->has_end_mark = start == UINT64_MAX;
        if (start >= LARGEST_DUMP || header[1] == 0)
            break;

        position += sizeof header;

        uint64_t size = MIN_OF(be64toh(header[1]), stream->identity.size - position);

        *ARRAY_PUSH(&stream->records) = (struct flat_record){start, start + size, position};
        report_progress("indexing the dump", position += size, stream->identity.size);
    }

    report_progress_end();
    sort_by_key(stream->records.items, stream->records.count, sizeof *stream->records.items);
    separate_overlaps(stream);
}

bool dump_stream_open(struct dump_stream *stream, const char *path, struct error *error)
{
    uint8_t bytes[sizeof FLAT_DUMP_MAGIC];
    struct span start = {bytes, sizeof bytes};
    struct stat status;

    *stream = (struct dump_stream){path, file_open_regular(path, &status, error)};
    if (stream->descriptor < 0)
        return false;

    stream->identity = file_identity_of(&status);
    if (read_at(stream->descriptor, 0, bytes, sizeof bytes) &&
        compression_detect(start) != COMPRESSION_NONE && !unpack(stream, error))
        return false;

    stream->is_flattened = read_at(stream->descriptor, 0, bytes, sizeof bytes) &&
                           span_starts_with(start, FLAT_DUMP_MAGIC, sizeof bytes);
    if (stream->is_flattened)
        index_records(stream);
    return true;
}

void dump_stream_deinit(struct dump_stream *stream)
{
    close_descriptor(&stream->descriptor);
    free(stream->records.items);
    mapping_table_deinit(&stream->rewritten);
}

/* Returns how much it read. In a whole dump, what was skipped is zeros, as in a sparse file. */
static size_t read_flattened(const struct dump_stream *stream, uint64_t offset, uint8_t *bytes,
                             size_t size)
{
    const struct mapping *rewritten = mapping_table_find(&stream->rewritten, offset);
    const struct flat_record *records = stream->records.items;
    size_t next = count_keys_up_to(records, stream->records.count, sizeof *records, offset);
    struct flat_record record = next ? records[next - 1] : (struct flat_record){0};

    if (rewritten)
        record = (struct flat_record){rewritten->start, rewritten->limit, rewritten->offset};

    if (offset < record.limit) {
        size = MIN_OF(size, record.limit - offset);
        return read_at(stream->descriptor, record.position + (offset - record.start), bytes, size)
                   ? size
                   : 0;
    }
    if (!stream->has_end_mark || next == stream->records.count)
        return 0;

    size = MIN_OF(size, records[next].start - offset);
    memset(bytes, 0, size);
    return size;
}

bool dump_stream_read(const struct dump_stream *stream, uint64_t offset, void *bytes, size_t size)
{
    if (!stream->is_flattened)
        return read_at(stream->descriptor, offset, bytes, size);

    for (size_t done = 0, got; done < size; done += got) {
        got = read_flattened(stream, offset + done, (uint8_t *)bytes + done, size - done);
        if (got == 0)
            return false;
    }
    return true;
}

bool dump_stream_append(const struct dump_stream *stream, uint64_t offset, uint64_t size,
                        struct buffer *out)
{
    if (size > MIN_OF(stream->identity.size, LIMIT_DUMP_TABLE) ||
        !dump_stream_read(stream, offset, buffer_room(out, size), size))
        return false;

    out->size += size;
    return true;
}

bool dump_stream_check_unchanged(const struct dump_stream *stream, struct error *error)
{
    struct stat status;

    if (fstat(stream->descriptor, &status) != 0)
        return FAIL_ERRNO(error, stream->path);

    struct file_identity now = file_identity_of(&status);

    return (now.size == stream->identity.size && now.modified_ns == stream->identity.modified_ns) ||
           FAIL(error, "%s: changed while it was being read", stream->path);
}
