#include "archive/zip.h"

#include <elf.h>

#include "base/memory.h"

#include "base/mapped_file.h"

#define LOCAL_SIGNATURE 0x04034b50
#define ENTRY_SIGNATURE 0x02014b50
#define END_SIGNATURE 0x06054b50
#define END64_SIGNATURE 0x06064b50
#define END_SIZE 22
#define END64_SIZE 56
#define LOCATOR64_SIZE 20
#define LONGEST_COMMENT 0xffff
#define EXTRA_ZIP64 1
#define METHOD_STORED 0

static struct cursor cursor_at(struct span bytes, uint64_t position)
{
    struct cursor cursor = cursor_over(bytes, false);

    cursor_seek(&cursor, position);
    return cursor;
}

/* The directory ends where the end records start, wherever it claims to be. */
static bool read_end(struct zip_reader *reader, uint64_t position)
{
    struct cursor end = cursor_at(reader->bytes, position);
    struct cursor end64 = cursor_at(reader->bytes, position - LOCATOR64_SIZE - END64_SIZE);

    if (cursor_u32(&end) != END_SIGNATURE)
        return false;
    cursor_skip(&end, 8);

    uint64_t size = cursor_u32(&end);
    uint64_t offset = cursor_u32(&end);

    if (cursor_u32(&end64) == END64_SIGNATURE) {
        cursor_skip(&end64, 36);
        size = cursor_u64(&end64);
        offset = cursor_u64(&end64);
        position -= LOCATOR64_SIZE + END64_SIZE;
    }

    if (size > position || offset > position - size)
        return false;

    reader->directory = cursor_over(span_part(reader->bytes, position - size, size), false);
    reader->shift = position - size - offset;
    return span_starts_with(reader->directory.bytes, "PK\1\2", 4);
}

bool zip_reader_init(struct zip_reader *reader, struct span bytes)
{
    *reader = (struct zip_reader){.bytes = bytes};

    for (size_t back = END_SIZE; back <= MIN_OF(bytes.size, END_SIZE + LONGEST_COMMENT); back++) {
        if (bytes.data[bytes.size - back] == 'P' && read_end(reader, bytes.size - back))
            return true;
    }
    return false;
}

/* Each number that did not fit 32 bits is in an extra field, in this order. */
static void widen(struct span extras, uint64_t numbers[3])
{
    struct cursor cursor = cursor_over(extras, false);

    while (cursor_left(&cursor)) {
        uint16_t kind = cursor_u16(&cursor);
        struct cursor field = cursor_over(cursor_span(&cursor, cursor_u16(&cursor)), false);

        for (size_t i = 0; kind == EXTRA_ZIP64 && i < 3; i++) {
            if (numbers[i] == UINT32_MAX)
                numbers[i] = cursor_u64(&field);
        }
    }
}

/* The local header has extra fields of its own: that is where aligners put their padding. */
static bool find_bytes(const struct zip_reader *reader, uint64_t header, struct zip_member *member)
{
    struct cursor cursor = cursor_at(reader->bytes, header + reader->shift);

    if (cursor_u32(&cursor) != LOCAL_SIGNATURE)
        return false;
    cursor_skip(&cursor, 22);

    uint16_t name_size = cursor_u16(&cursor);
    uint16_t extras_size = cursor_u16(&cursor);

    cursor_skip(&cursor, (uint64_t)name_size + extras_size);
    member->offset = cursor.position;
    return span_starts_with(cursor_span(&cursor, member->size), ELFMAG, SELFMAG);
}

bool zip_next_elf(struct zip_reader *reader, struct zip_member *member)
{
    struct cursor *cursor = &reader->directory;

    while (cursor_u32(cursor) == ENTRY_SIGNATURE) {
        uint64_t numbers[3]; /* the size, the packed size, and the local header's offset */

        cursor_skip(cursor, 6);
        uint16_t method = cursor_u16(cursor);

        cursor_skip(cursor, 8);
        numbers[1] = cursor_u32(cursor);
        numbers[0] = cursor_u32(cursor);

        uint16_t name_size = cursor_u16(cursor);
        uint16_t extras_size = cursor_u16(cursor);
        uint16_t comment_size = cursor_u16(cursor);

        cursor_skip(cursor, 8);
        numbers[2] = cursor_u32(cursor);

        struct span name = cursor_span(cursor, name_size);

        widen(cursor_span(cursor, extras_size), numbers);
        cursor_skip(cursor, comment_size);

        *member = (struct zip_member){{(const char *)name.data, name.size}, .size = numbers[0]};
        if (!cursor->failed && method == METHOD_STORED && find_bytes(reader, numbers[2], member))
            return true;
    }

    cursor_fail(cursor);
    return false;
}

bool zip_find_elf(const char *path, struct zip_member *member, struct error *error)
{
    CLEANUP(mapped_file_deinit) struct mapped_file archive;
    struct zip_reader reader;
    struct zip_member next;

    if (!mapped_file_open(&archive, path, error))
        return false;
    if (!zip_reader_init(&reader, archive.bytes))
        return FAIL(error, "%s: not a zip file", path);

    while (zip_next_elf(&reader, &next)) {
        if (text_equal(next.name, member->name)) {
            member->offset = next.offset;
            member->size = next.size;
            return true;
        }
    }
    return FAIL(error, "%s: holds no uncompressed ELF file %.*s", path, TEXT_ARGS(member->name));
}
