#include "elf/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/decompress.h"
#include "elf/build_id.h"
#include "elf/headers.h"

/* Nearly always enough of a gzip file to unpack its first bytes. */
#define PEEK_SIZE 512

static bool refuse(const char *name, struct span bytes, struct error *error)
{
    const char *cause = bytes.size == 0                           ? "empty file"
                        : span_starts_with(bytes, "!<arch>\n", 8) ? "an ar archive, not an ELF file"
                                                                  : "not an ELF file";

    error_set(error, ENOEXEC, "%s: %s", name, cause);
    return false;
}

static bool has_elf_magic(struct span bytes)
{
    return span_starts_with(bytes, ELFMAG, SELFMAG);
}

static bool unpack(struct elf_file *elf, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer unpacked = {0};

    /* Most compressed files in a tree are not ELF files: tell by their first bytes. */
    if (!decompress_start(elf->bytes, SELFMAG, &unpacked, error) ||
        !has_elf_magic(buffer_span(&unpacked)))
        return refuse(elf->path, elf->bytes, error);

    unpacked.size = 0;
    if (!decompress(elf->bytes, &unpacked, error)) {
        error_prefix(error, elf->path);
        return false;
    }

    buffer_deinit(&elf->owned_bytes);
    elf->owned_bytes = unpacked;
    elf->bytes = buffer_span(&elf->owned_bytes);
    unpacked = (struct buffer){0};
    return true;
}

bool elf_file_may_start(struct span start)
{
    CLEANUP(buffer_deinit) struct buffer unpacked = {0};
    struct error ignored;

    if (compression_detect(start) == COMPRESSION_NONE)
        return has_elf_magic(start);
    return !decompress_start(start, SELFMAG, &unpacked, &ignored) ||
           has_elf_magic(buffer_span(&unpacked));
}

bool elf_file_may_be(int directory, const char *name)
{
    AUTO_CLOSE int descriptor =
        openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    uint8_t bytes[PEEK_SIZE];
    ssize_t got = descriptor < 0 ? -1 : pread(descriptor, bytes, sizeof bytes, 0);

    return got < 0 || elf_file_may_start((struct span){bytes, (size_t)got});
}

static bool load(struct elf_file *elf, struct error *error)
{
    if (compression_detect(elf->bytes) != COMPRESSION_NONE && !unpack(elf, error))
        return false;
    if (!has_elf_magic(elf->bytes))
        return refuse(elf->path, elf->bytes, error);

    /* libelf reads headers in place, and a zip or a core may hold a file at any offset. */
    if ((uintptr_t)elf->bytes.data % sizeof(uint64_t) != 0) {
        buffer_add(&elf->owned_bytes, elf->bytes.data, elf->bytes.size);
        elf->bytes = buffer_span(&elf->owned_bytes);
    }

    if (!elf_read_headers(elf, error))
        return false;

    elf->build_id = build_id_of_file(elf);
    return true;
}

static struct elf_file *finish_opening(struct elf_file start, const char *name, struct error *error)
{
    AUTO_ELF struct elf_file *elf = must_alloc(sizeof *elf);

    *elf = start;
    elf->path = must_strdup(name);
    return load(elf, error) ? take_pointer(&elf) : NULL;
}

struct elf_file *elf_file_open_part(const char *path, uint64_t offset, uint64_t size,
                                    struct error *error)
{
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status, error);

    if (descriptor < 0)
        return NULL;

    struct elf_file start = {0};
    uint8_t magic[8];
    ssize_t got = pread(descriptor, magic, sizeof magic, (off_t)offset);
    struct span first_bytes = {magic, got > 0 ? (size_t)got : 0};

    if (got < 0) {
        error_set_errno(error, path);
        return NULL;
    }

    /* Reading a few bytes costs far less than mapping. */
    if (!has_elf_magic(first_bytes) && compression_detect(first_bytes) == COMPRESSION_NONE) {
        refuse(path, first_bytes, error);
        return NULL;
    }

    if (!mapped_file_init(&start.mapping, descriptor, path, error))
        return NULL;

    start.bytes = span_from(start.mapping.bytes, offset);
    if (size)
        start.bytes.size = MIN_OF(start.bytes.size, size);
    return finish_opening(start, path, error);
}

struct elf_file *elf_file_open(const char *path, struct error *error)
{
    return elf_file_open_part(path, 0, 0, error);
}

struct elf_file *elf_file_open_buffer(struct buffer *bytes, const char *name, struct error *error)
{
    struct elf_file start = {.bytes = buffer_span(bytes), .owned_bytes = *bytes};

    *bytes = (struct buffer){0};
    return finish_opening(start, name, error);
}

struct elf_file *elf_file_open_span(struct span bytes, const char *name, struct error *error)
{
    return finish_opening((struct elf_file){.bytes = bytes}, name, error);
}

void elf_file_close(struct elf_file *elf)
{
    if (!elf)
        return;

    mapped_file_deinit(&elf->mapping);
    buffer_deinit(&elf->owned_bytes);
    buffer_deinit(&elf->section_names);
    arena_deinit(&elf->ranked_names);
    free(elf->layout.segments);
    free(elf->layout.sections);
    free(elf->build_id);
    free(elf->path);
    free(elf);
}

void elf_file_close_pointee(struct elf_file **elf)
{
    elf_file_close(take_pointer(elf));
}

bool elf_file_check_unchanged(const struct elf_file *elf, struct error *error)
{
    return !mapped_file_changed(&elf->mapping, elf->path) ||
           FAIL(error, "%s: changed while it was being read", elf->path);
}

struct span elf_section_bytes(const struct elf_file *elf, const struct elf_section *section)
{
    if (!section || section->type == SHT_NOBITS)
        return (struct span){0};
    return span_part(elf->bytes, section->offset, section->size);
}

struct span elf_named_section_bytes(const struct elf_file *elf, const char *name)
{
    return elf_section_bytes(elf, layout_find_section(&elf->layout, name));
}

struct span elf_segment_bytes(const struct elf_file *elf, const struct elf_segment *segment)
{
    return segment ? span_part(elf->bytes, segment->offset, segment->file_size) : (struct span){0};
}

struct span elf_bytes_from(const struct elf_file *elf, uint64_t vaddr)
{
    if (elf->debug_only)
        return (struct span){0};

    if (elf->layout.type == ET_REL) {
        const struct elf_section *section = layout_section_at(&elf->layout, vaddr);

        return span_from(elf_section_bytes(elf, section), section ? vaddr - section->vaddr : 0);
    }

    const struct elf_segment *segment = layout_segment_at(&elf->layout, vaddr);

    return span_from(elf_segment_bytes(elf, segment), segment ? vaddr - segment->vaddr : 0);
}

bool elf_dynamic_value(const struct elf_file *elf, int64_t tag, uint64_t *value)
{
    const struct elf_segment *segment = layout_find_segment(&elf->layout, PT_DYNAMIC);
    struct cursor cursor = elf_cursor(elf, elf_segment_bytes(elf, segment));

    while (!elf->debug_only) {
        uint64_t found_tag = elf_read_word(elf, &cursor);
        uint64_t found_value = elf_read_word(elf, &cursor);

        if (cursor.failed || found_tag == DT_NULL)
            break;
        if (found_tag == (uint64_t)tag) {
            *value = found_value;
            return true;
        }
    }
    return false;
}
