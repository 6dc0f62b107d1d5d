#include "archive/zip.h"

#include <elf.h>

#include "base/mapped_file.h"
#include "base/memory.h"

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
#define FLAG_SIZES_FOLLOW 8

/* The directory ends where the end records start, wherever it claims to be. */
static bool read_end(struct zip_reader *reader, uint64_t position)
{
    struct cursor end = cursor_over(span_from(reader->bytes, position), false);
    struct cursor end64 =
        cursor_over(span_from(reader->bytes, position - LOCATOR64_SIZE - END64_SIZE), false);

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

/* What both the directory and the local header say of a member. */
struct zip_header {
    uint16_t flags, method;
    uint32_t crc;
    uint64_t numbers[3]; /* the size, the packed size, and the local header's offset */
    struct text name;
};

/* Returns the size of the name. */
static uint16_t read_common_fields(struct cursor *cursor, struct zip_header *header)
{
    cursor_skip(cursor, 2); /* the version that it needs */
    header->flags = cursor_u16(cursor);
    header->method = cursor_u16(cursor);
    cursor_skip(cursor, 4); /* the time */
    header->crc = cursor_u32(cursor);
    header->numbers[1] = cursor_u32(cursor);
    header->numbers[0] = cursor_u32(cursor);
    return cursor_u16(cursor);
}

static void read_name(struct cursor *cursor, uint16_t size, uint16_t extras_size,
                      struct zip_header *header)
{
    struct span name = cursor_span(cursor, size);

    header->name = (struct text){(const char *)name.data, name.size};
    widen(cursor_span(cursor, extras_size), header->numbers);
}

static bool next_entry(struct zip_reader *reader, struct zip_header *header)
{
    struct cursor *cursor = &reader->directory;

    if (cursor_u32(cursor) != ENTRY_SIGNATURE)
        cursor_fail(cursor);
    cursor_skip(cursor, 2); /* the version that made it */

    uint16_t name_size = read_common_fields(cursor, header);
    uint16_t extras_size = cursor_u16(cursor);
    uint16_t comment_size = cursor_u16(cursor);

    cursor_skip(cursor, 8);
    header->numbers[2] = cursor_u32(cursor);
    read_name(cursor, name_size, extras_size, header);
    cursor_skip(cursor, comment_size);
    return !cursor->failed;
}

/* Leaves the cursor at the member's bytes. Aligners put their padding in this header's extras. */
static struct cursor read_local_header(const struct zip_reader *reader,
                                       const struct zip_header *entry, struct zip_header *local)
{
    struct cursor cursor =
        cursor_over(span_from(reader->bytes, entry->numbers[2] + reader->shift), false);

    *local = (struct zip_header){0};
    if (cursor_u32(&cursor) != LOCAL_SIGNATURE)
        cursor_fail(&cursor);

    uint16_t name_size = read_common_fields(&cursor, local);

    read_name(&cursor, name_size, cursor_u16(&cursor), local);
    return cursor;
}

bool zip_next_elf(struct zip_reader *reader, struct zip_member *member)
{
    struct zip_header entry;
    struct zip_header local;

    while (next_entry(reader, &entry)) {
        if (entry.method != METHOD_STORED)
            continue;

        struct cursor cursor = read_local_header(reader, &entry, &local);
        uint64_t offset = entry.numbers[2] + reader->shift + cursor.position;

        *member = (struct zip_member){entry.name, offset, entry.numbers[0]};
        if (span_starts_with(cursor_span(&cursor, member->size), ELFMAG, SELFMAG))
            return true;
    }
    return false;
}

static const char *first_difference(const struct zip_header *entry, const struct zip_header *local)
{
    if (!text_equal(entry->name, local->name))
        return "name";
    if (entry->method != local->method)
        return "compression";
    if (local->flags & FLAG_SIZES_FOLLOW)
        return NULL;
    if (entry->numbers[0] != local->numbers[0] || entry->numbers[1] != local->numbers[1])
        return "size";
    return entry->crc != local->crc ? "CRC" : NULL;
}

bool zip_check_headers(struct span bytes, struct error *error)
{
    struct zip_reader reader;
    struct zip_header entry;
    struct zip_header local;

    if (!zip_reader_init(&reader, bytes))
        return true;

    while (next_entry(&reader, &entry)) {
        const char *field = read_local_header(&reader, &entry, &local).failed
                                ? "place"
                                : first_difference(&entry, &local);

        if (field)
            return FAIL(error, "malformed package (the two headers of %.*s differ in its %s)",
                        TEXT_ARGS(text_head(entry.name, 200)), field);
    }
    return true;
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
