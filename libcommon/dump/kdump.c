#include "dump/kdump.h"

#include <dlfcn.h>
#include <elf.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <zstd.h>

#include "base/report.h"
#include "elf/notes.h"

/* struct disk_dump_header, in block 0, of a 64-bit machine. */
#define HEADER_VERSION 8
#define HEADER_MACHINE (12 + 4 * 65)
#define HEADER_BLOCK_SIZE 428
#define HEADER_SIZE 444

/* struct kdump_sub_header, in block 1. */
#define SUB_SPLIT 12
#define SUB_VMCOREINFO 32
#define SUB_NOTES 48
#define SUB_SPLIT_RANGE 80
#define SUB_HEADER_SIZE 104

#define X86_64_PRSTATUS_SIZE 336
#define ARM64_PRSTATUS_SIZE 392

#define DESCRIPTOR_SIZE 24
#define BITMAP_CHUNK 4096
#define PAGES_IN_CHUNK (UINT64_C(8) * BITMAP_CHUNK)

enum { PACKED_ZLIB = 1, PACKED_LZO = 2, PACKED_SNAPPY = 4, PACKED_ZSTD = 0x20 };

/* Few dumps need LZO or snappy, so neither is loaded when a command starts. */
struct late_library {
    void *handle, *function;
    bool was_tried;
};

struct kdump {
    uint64_t bitmap, descriptors; /* offsets in the stream */
    uint64_t first_page;          /* of a part of a split dump; otherwise 0 */

    /* How many pages are present before each chunk of the bitmap, as far as has been needed. */
    struct {
        uint64_t *items;
        size_t count, capacity;
    } pages_before;
    uint64_t chunk[BITMAP_CHUNK / sizeof(uint64_t)];
    uint64_t chunk_number; /* plus one */

    uint8_t *packed;
    struct libdeflate_decompressor *zlib;
    ZSTD_DCtx *zstd;
    struct late_library lzo, snappy;
};

static bool append_part(struct dump_file *file, struct cursor sub_header, size_t position,
                        struct buffer *out)
{
    cursor_seek(&sub_header, position);

    uint64_t offset = cursor_u64(&sub_header);
    uint64_t size = cursor_u64(&sub_header);

    return size == 0 || dump_stream_append(&file->stream, offset, size, out);
}

static bool read_sub_header(struct dump_file *file, struct cursor cursor, uint32_t version)
{
    if ((version >= 3 && !append_part(file, cursor, SUB_VMCOREINFO, &file->vmcoreinfo)) ||
        (version >= 4 && !append_part(file, cursor, SUB_NOTES, &file->notes)))
        return false;

    cursor_seek(&cursor, SUB_SPLIT);
    if (version < 2 || cursor_u32(&cursor) == 0)
        return true;
    if (version >= 6)
        cursor_seek(&cursor, SUB_SPLIT_RANGE);

    file->kdump->first_page = cursor_u64(&cursor);

    uint64_t end = cursor_u64(&cursor);

    file->block_count = MIN_OF(file->block_count, end);
    report_warning("%s: is one part of a split dump; join the parts with makedumpfile --reassemble",
                   file->stream.path);
    return true;
}

bool kdump_open(struct dump_file *file, struct error *error)
{
    const char *path = file->stream.path;
    uint8_t header[HEADER_SIZE];
    uint8_t sub_header[SUB_HEADER_SIZE];
    struct cursor cursor = cursor_over((struct span){header, sizeof header}, false);

    if (!dump_stream_read(&file->stream, 0, header, sizeof header))
        return FAIL(error, "%s: cut short in its headers", path);

    struct text machine = span_string(cursor.bytes, HEADER_MACHINE);
    bool is_unnamed = machine.size == 0 || text_is(machine, "Unknown");

    if (!is_unnamed && !text_is(machine, "x86_64") && !text_is(machine, "aarch64"))
        return true;

    cursor_seek(&cursor, HEADER_VERSION);

    uint32_t version = cursor_u32(&cursor);

    cursor_seek(&cursor, HEADER_BLOCK_SIZE);

    uint64_t block_size = cursor_u32(&cursor);
    uint64_t bitmaps = (1 + (uint64_t)cursor_u32(&cursor)) * block_size;
    uint64_t bitmap_size = cursor_u32(&cursor) * block_size / 2;

    if (block_size != 4096 && block_size != 16384 && block_size != 65536)
        return FAIL(error, "%s: its kdump header is damaged", path);
    if (bitmap_size > file->stream.identity.size * (file->stream.is_flattened ? 64 : 1) ||
        !dump_stream_read(&file->stream, block_size, sub_header, sizeof sub_header))
        return FAIL(error, "%s: cut short in its headers", path);

    /* The second bitmap has the pages that are in the file. */
    file->kdump = must_calloc(1, sizeof *file->kdump);
    file->kdump->bitmap = bitmaps + bitmap_size;
    file->kdump->descriptors = bitmaps + 2 * bitmap_size;
    file->kdump->packed = must_alloc(block_size);
    *ARRAY_PUSH(&file->kdump->pages_before) = 0;

    file->block_size = block_size;
    file->block_count = 8 * bitmap_size;
    if (!read_sub_header(file, cursor_over((struct span){sub_header, sizeof sub_header}, false),
                         version))
        return FAIL(error, "%s: cut short in its headers", path);

    /* QEMU names only some machines, but the size of its registers tells too. */
    size_t status_size = notes_find(buffer_span(&file->notes), false, 4, "CORE", NT_PRSTATUS).size;

    if (is_unnamed ? status_size == X86_64_PRSTATUS_SIZE : text_is(machine, "x86_64"))
        file->machine = EM_X86_64;
    else if (!is_unnamed || status_size == ARM64_PRSTATUS_SIZE)
        file->machine = EM_AARCH64;
    return true;
}

void kdump_close(struct kdump *kdump)
{
    if (!kdump)
        return;

    if (kdump->lzo.handle)
        dlclose(kdump->lzo.handle);
    if (kdump->snappy.handle)
        dlclose(kdump->snappy.handle);

    libdeflate_free_decompressor(kdump->zlib);
    ZSTD_freeDCtx(kdump->zstd);
    free(kdump->pages_before.items);
    free(kdump->packed);
    free(kdump);
}

/* The bitmap */

static bool load_chunk(struct dump_file *file, uint64_t number)
{
    struct kdump *kdump = file->kdump;

    if (kdump->chunk_number != number + 1)
        kdump->chunk_number = dump_stream_read(&file->stream, kdump->bitmap + number * BITMAP_CHUNK,
                                               kdump->chunk, BITMAP_CHUNK)
                                  ? number + 1
                                  : 0;
    return kdump->chunk_number != 0;
}

static uint64_t count_in_chunk(const struct kdump *kdump, uint64_t pages)
{
    uint64_t count = 0;

    for (size_t i = 0; 64 * i < pages; i++) {
        uint64_t word = le64toh(kdump->chunk[i]);

        count +=
            (uint64_t)__builtin_popcountll(pages - 64 * i < 64 ? word << (64 - pages % 64) : word);
    }
    return count;
}

/* A page's descriptor comes after those of all the present pages below it. */
static bool count_pages_before(struct dump_file *file, uint64_t page, uint64_t *count)
{
    struct kdump *kdump = file->kdump;
    uint64_t chunk = page / PAGES_IN_CHUNK;

    for (size_t last = kdump->pages_before.count - 1; last < chunk; last++) {
        if (!load_chunk(file, last))
            return false;

        uint64_t total = kdump->pages_before.items[last] + count_in_chunk(kdump, PAGES_IN_CHUNK);

        *ARRAY_PUSH(&kdump->pages_before) = total;
    }
    if (!load_chunk(file, chunk))
        return false;

    *count = kdump->pages_before.items[chunk] + count_in_chunk(kdump, page % PAGES_IN_CHUNK);
    return true;
}

/* In the chunk that is loaded. */
static bool is_present(const struct kdump *kdump, uint64_t page)
{
    return le64toh(kdump->chunk[page % PAGES_IN_CHUNK / 64]) >> page % 64 & 1;
}

uint64_t kdump_next_page(struct dump_file *file, uint64_t number)
{
    for (; number < file->block_count && load_chunk(file, number / PAGES_IN_CHUNK); number++) {
        if (is_present(file->kdump, number))
            return number;
    }
    return file->block_count;
}

/* Pages */

static void *load_function(struct late_library *library, const char *soname, const char *name)
{
    if (!library->was_tried) {
        library->handle = dlopen(soname, RTLD_LAZY | RTLD_NODELETE);
        library->function = library->handle ? dlsym(library->handle, name) : NULL;
        if (!library->function)
            report_warning("%s: this dump's pages need that library, which is not installed",
                           soname);
    }

    library->was_tried = true;
    return library->function;
}

static enum page_state unpack_page(struct kdump *kdump, uint32_t method, size_t packed_size,
                                   uint8_t *page, size_t page_size)
{
    int (*lzo)(const uint8_t *, size_t, uint8_t *, size_t *, void *);
    int (*snappy)(const uint8_t *, size_t, uint8_t *, size_t *);
    size_t size = page_size;
    bool failed = true;

    if (method & PACKED_ZLIB) {
        if (!kdump->zlib && !(kdump->zlib = libdeflate_alloc_decompressor()))
            report_out_of_memory();
        failed = libdeflate_zlib_decompress(kdump->zlib, kdump->packed, packed_size, page,
                                            page_size, &size) != LIBDEFLATE_SUCCESS;
    } else if (method & PACKED_ZSTD) {
        if (!kdump->zstd && !(kdump->zstd = ZSTD_createDCtx()))
            report_out_of_memory();
        size = ZSTD_decompressDCtx(kdump->zstd, page, page_size, kdump->packed, packed_size);
        failed = ZSTD_isError(size);
    } else if (method & PACKED_LZO) {
        if (!(lzo = load_function(&kdump->lzo, "liblzo2.so.2", "lzo1x_decompress_safe")))
            return PAGE_NO_CODEC;
        failed = lzo(kdump->packed, packed_size, page, &size, NULL);
    } else if (method & PACKED_SNAPPY) {
        if (!(snappy = load_function(&kdump->snappy, "libsnappy.so.1", "snappy_uncompress")))
            return PAGE_NO_CODEC;
        failed = snappy(kdump->packed, packed_size, page, &size);
    }
    return failed || size != page_size ? PAGE_DAMAGED : PAGE_READ;
}

enum page_state kdump_read_page(struct dump_file *file, uint64_t number, uint8_t *bytes)
{
    struct kdump *kdump = file->kdump;
    uint8_t descriptor[DESCRIPTOR_SIZE];
    struct cursor cursor = cursor_over((struct span){descriptor, sizeof descriptor}, false);
    uint64_t skipped = 0;
    uint64_t position;

    if (number < kdump->first_page)
        return PAGE_LEFT_OUT;
    if ((kdump->first_page && !count_pages_before(file, kdump->first_page, &skipped)) ||
        !count_pages_before(file, number, &position))
        return PAGE_CUT_OFF;
    if (!is_present(kdump, number))
        return PAGE_LEFT_OUT;
    if (!dump_stream_read(&file->stream,
                          kdump->descriptors + (position - skipped) * DESCRIPTOR_SIZE, descriptor,
                          sizeof descriptor))
        return PAGE_CUT_OFF;

    uint64_t offset = cursor_u64(&cursor);
    uint32_t size = cursor_u32(&cursor);
    uint32_t method = cursor_u32(&cursor);

    /* When the disk fills, the remaining descriptors stay zero. */
    if (offset == 0)
        return PAGE_CUT_OFF;
    if (method ? size > file->block_size : size != file->block_size)
        return PAGE_DAMAGED;
    if (!dump_stream_read(&file->stream, offset, method ? kdump->packed : bytes, size))
        return PAGE_CUT_OFF;
    return method ? unpack_page(kdump, method, size, bytes, file->block_size) : PAGE_READ;
}
