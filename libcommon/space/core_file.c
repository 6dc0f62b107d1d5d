#include "space/core_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/decompress.h"
#include "base/report.h"
#include "base/runtime.h"
#include "base/sort.h"
#include "elf/notes.h"
#include "space/mapping.h"

/* Far above any vm.max_map_count in real use. */
#define MOST_SEGMENTS ((size_t)1 << 22)

#define LARGEST_CORE (UINT64_C(1) << 44)
#define LARGEST_HEADERS ((uint64_t)16 << 20) /* before the table of segments */
#define CHUNK_SIZE ((size_t)1 << 20)

/* Twice the usual stack. At first, a larger segment keeps only its start, for any ELF headers. */
#define LARGE_SEGMENT ((uint64_t)16 << 20)
#define KEPT_START ((uint64_t)128 << 10)

/* Each further segment costs a pass over the input, so after these, all are unpacked. */
#define MOST_CHOOSY_PASSES 3

/* Headers */

/* Only a machine's memory has physical addresses. A process's core has NT_PRPSINFO, early on. */
bool starts_kernel_dump(struct span start)
{
    bool has_physical_address = false;
    bool describes_process = false;
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    if (span_starts_with(start, KDUMP_MAGIC, strlen(KDUMP_MAGIC)) ||
        span_starts_with(start, FLAT_DUMP_MAGIC, sizeof FLAT_DUMP_MAGIC))
        return true;
    if (start.size < sizeof header || !span_starts_with(start, ELFMAG "\2\1", SELFMAG + 2))
        return false;

    memcpy(&header, start.data, sizeof header);

    struct span table = span_from(start, le64toh(header.e_phoff));

    for (size_t i = 0; i < le16toh(header.e_phnum) && table.size >= sizeof segment; i++) {
        memcpy(&segment, table.data, sizeof segment);
        table = span_from(table, sizeof segment);

        struct span notes = span_from(start, le64toh(segment.p_offset));

        notes.size = MIN_OF(notes.size, le64toh(segment.p_filesz));
        has_physical_address |= le32toh(segment.p_type) == PT_LOAD && segment.p_paddr;
        describes_process |= le32toh(segment.p_type) == PT_NOTE &&
                             notes_find(notes, false, 4, "CORE", NT_PRPSINFO).data;
    }
    return le16toh(header.e_type) == ET_CORE && has_physical_address && !describes_process;
}

static struct elf_file *open_header(struct span start, const char *name, struct error *error)
{
    if (starts_kernel_dump(start)) {
        error_set(error, ENOTSUP,
                  "%s: is a kernel's crash dump, not a process's core; elf-stack and kaddr read "
                  "one from a file",
                  name);
        return NULL;
    }

    struct buffer copy = {0};
    bool is_64 = start.size > EI_CLASS && start.data[EI_CLASS] == ELFCLASS64;
    size_t counts = is_64 ? offsetof(Elf64_Ehdr, e_phnum) : offsetof(Elf32_Ehdr, e_phnum);

    /* The counts are read here: libelf takes a large one from the end of the file. */
    buffer_add(&copy, start.data,
               MIN_OF(start.size, is_64 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr)));
    if (copy.size > counts)
        memset(copy.data + counts, 0, copy.size - counts);

    AUTO_ELF struct elf_file *header = elf_file_open_buffer(&copy, name, error);

    return header && (header->layout.type == ET_CORE || FAIL(error, "%s: not a core dump", name))
               ? take_pointer(&header)
               : NULL;
}

static struct elf_segment read_segment(const struct elf_file *header, struct cursor *cursor)
{
    struct elf_segment segment = {.type = cursor_u32(cursor)};

    if (header->is_64)
        segment.flags = cursor_u32(cursor);
    segment.offset = elf_read_word(header, cursor);
    segment.vaddr = elf_read_word(header, cursor);
    elf_read_word(header, cursor);
    segment.file_size = elf_read_word(header, cursor);
    segment.memory_size = elf_read_word(header, cursor);
    if (!header->is_64)
        segment.flags = cursor_u32(cursor);
    segment.align = elf_read_word(header, cursor);
    return segment;
}

/*
 * Reads the segments that lie in the start of the core, and returns how much of it the next one
 * needs, or 0 after the last. With PN_XNUM the count is in a section header, which the kernel
 * writes last and a cut core loses, so the table is taken to end where the first contents begin.
 */
static uint64_t read_segments(struct core_file *file, struct span start, uint64_t *contents)
{
    const struct elf_file *header = file->header;
    struct cursor cursor = elf_cursor(header, start);
    size_t size = header->is_64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);

    cursor_seek(&cursor,
                header->is_64 ? offsetof(Elf64_Ehdr, e_phoff) : offsetof(Elf32_Ehdr, e_phoff));

    uint64_t table = elf_read_word(header, &cursor);
    uint64_t sections = elf_read_word(header, &cursor);

    cursor_skip(&cursor, 8);

    size_t count = cursor_u16(&cursor);

    if (table > LARGEST_HEADERS)
        return 0;
    if (sections > table)
        *contents = MIN_OF(*contents, sections);

    for (;;) {
        uint64_t end = table + (file->segments.count + 1) * size;

        if (count == PN_XNUM ? end > *contents || file->segments.count == MOST_SEGMENTS
                             : file->segments.count == count)
            return 0;
        if (end > start.size)
            return end;

        cursor_seek(&cursor, end - size);

        struct elf_segment segment = read_segment(header, &cursor);

        if (segment.offset > LARGEST_CORE || segment.file_size > LARGEST_CORE)
            segment = (struct elf_segment){0};
        if (segment.file_size && (segment.type == PT_LOAD || segment.type == PT_NOTE))
            *contents = MIN_OF(*contents, segment.offset);
        *ARRAY_PUSH(&file->segments) = segment;
    }
}

/* Unpacking */

struct extent {
    uint64_t start, end;
};

struct pass {
    struct core_file *file;
    struct decompressor *stream;
    struct buffer bytes;
    uint64_t position; /* of `bytes` */
    bool at_end;
};

static void pass_deinit(struct pass *pass)
{
    decompressor_close(pass->stream);
    buffer_deinit(&pass->bytes);
    report_progress_end();
}

/* Reads until it holds `size` bytes, or the input ends. Damage ends it, like a cut. */
static void fill(struct pass *pass, const char *name, size_t size)
{
    struct error error;

    while (!pass->at_end && pass->bytes.size < size) {
        ssize_t got = decompressor_read(pass->stream, buffer_room(&pass->bytes, CHUNK_SIZE),
                                        CHUNK_SIZE, &error);

        if (got < 0 && pass->file->passes == 0)
            report_warning("%s: %s; going on with what came before", name, error.message);
        pass->at_end = got <= 0;
        pass->bytes.size += got > 0 ? (size_t)got : 0;
    }
}

static bool is_zero(const char *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static bool write_sparsely(int descriptor, const char *bytes, size_t size, uint64_t position)
{
    for (size_t start = 0, end; start < size; start = end + SMALLEST_PAGE) {
        for (end = start; end < size && !is_zero(bytes + end, MIN_OF(SMALLEST_PAGE, size - end));)
            end += MIN_OF(SMALLEST_PAGE, size - end);

        if (end > start && (lseek(descriptor, (off_t)(position + start), SEEK_SET) < 0 ||
                            !file_write_all(descriptor, bytes + start, end - start)))
            return false;
    }
    return true;
}

/* Copies the extents, which are sorted by their starts. It leaves `position` at least as far on. */
static bool copy_extents(struct pass *pass, const struct extent *extents, size_t count)
{
    for (size_t i = 0; i < count && (pass->bytes.size || !pass->at_end);) {
        uint64_t limit = pass->position + pass->bytes.size;
        uint64_t start = MAX_OF(extents[i].start, pass->position);
        uint64_t end = MIN_OF(extents[i].end, limit);

        if (start < end &&
            !write_sparsely(pass->file->scratch, pass->bytes.data + (start - pass->position),
                            end - start, start))
            return false;

        if (extents[i].end <= limit) {
            i++;
            continue;
        }

        /* Only the first pass: a later one would leave a hole in a core that stays open. */
        if (pass->file->passes == 0 && runtime_is_cancelled()) {
            errno = ECANCELED;
            return false;
        }

        pass->position = limit;
        pass->bytes.size = 0;
        report_progress("unpacking the core", pass->position, extents[count - 1].end);
        fill(pass, pass->file->header->path, 1);
    }
    return true;
}

/* Unpacks the segments from `first` up to `end`, as far as they are not left out. */
static bool copy_segments(struct pass *pass, size_t first, size_t end)
{
    const struct core_file *file = pass->file;
    AUTO_FREE struct extent *extents = must_calloc(end - first + 1, sizeof *extents);
    size_t count = 0;
    uint64_t reach = 0;

    for (size_t i = first; i < end; i++) {
        const struct elf_segment *segment = &file->segments.items[i];
        uint64_t size = file->is_left_out[i] ? KEPT_START : segment->file_size;

        extents[count++] = (struct extent){segment->offset, segment->offset + size};
        reach = MAX_OF(reach, segment->offset + segment->file_size);
    }

    /* An empty one at the very end shows whether the core was cut short. */
    extents[count++] = (struct extent){reach, reach};
    sort_by_key(extents, count, sizeof *extents);

    for (size_t i = 1; i < count; i++) {
        extents[i].start = MAX_OF(extents[i].start, extents[i - 1].end);
        extents[i].end = MAX_OF(extents[i].end, extents[i].start);
    }
    return copy_extents(pass, extents, count);
}

static bool fail_to_unpack(const char *name, struct error *error)
{
    return FAIL(error, "%s: cannot be unpacked in %s: %s; TMPDIR names another folder", name,
                file_scratch_directory(), strerror(errno));
}

static bool open_unpacked(struct core_file *file, const char *name, bool can_rewind,
                          struct error *error)
{
    CLEANUP(pass_deinit)
    struct pass pass = {file, decompressor_open_descriptor(file->source, NULL)};
    uint64_t contents = UINT64_MAX;

    fill(&pass, name, sizeof(Elf64_Ehdr));
    file->header = open_header(buffer_span(&pass.bytes), name, error);
    if (!file->header)
        return false;

    for (uint64_t needed;
         (needed = read_segments(file, buffer_span(&pass.bytes), &contents)) && !pass.at_end;)
        fill(&pass, name, needed);

    file->is_left_out = must_calloc(file->segments.count + 1, sizeof *file->is_left_out);
    for (size_t i = 0; can_rewind && i < file->segments.count; i++)
        file->is_left_out[i] = file->segments.items[i].type == PT_LOAD &&
                               file->segments.items[i].file_size > LARGE_SEGMENT;

    file->scratch = file_open_nameless(file_scratch_directory());
    if (file->scratch < 0 || !copy_segments(&pass, 0, file->segments.count) ||
        ftruncate(file->scratch, (off_t)(pass.position + pass.bytes.size)) != 0)
        return fail_to_unpack(name, error);

    file->passes = 1;
    return mapped_file_init(&file->mapping, file->scratch, name, error);
}

static bool unpack_more(struct core_file *file, size_t segment)
{
    bool takes_all = file->passes++ > MOST_CHOOSY_PASSES;
    size_t first = takes_all ? 0 : segment;
    size_t end = takes_all ? file->segments.count : segment + 1;
    const struct elf_segment *wanted = &file->segments.items[segment];
    CLEANUP(pass_deinit) struct pass pass = {file};
    struct error error;

    if (lseek(file->source, 0, SEEK_SET) != 0)
        return false;

    pass.stream = decompressor_open_descriptor(file->source, NULL);
    memset(file->is_left_out + first, false, end - first);

    if (copy_segments(&pass, first, end) &&
        pass.position + pass.bytes.size >=
            MIN_OF(wanted->offset + wanted->file_size, file->mapping.bytes.size))
        return true;

    /* What was not written would read as zeros, so those segments are gone. */
    fail_to_unpack(file->header->path, &error);
    report_warning("%s", error.message);
    for (size_t i = first; i < end; i++)
        file->segments.items[i].file_size = MIN_OF(file->segments.items[i].file_size, KEPT_START);
    return false;
}

/* Opening */

/* A named FIFO is refused like any other file that might block. */
static bool names_a_descriptor(const char *path)
{
    return text_starts_with(text_of(path), "/dev/fd/") ||
           text_starts_with(text_of(path), "/proc/self/fd/") || strcmp(path, "/dev/stdin") == 0;
}

static int open_source(const char *path, struct stat *status, struct error *error)
{
    bool is_input = strcmp(path, "-") == 0;

    if (!is_input && !names_a_descriptor(path))
        return file_open_regular(path, status, error);

    int descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0 || fstat(descriptor, status) != 0)
        error_set_errno(error, path);
    else if (isatty(descriptor))
        error_set(error, 0, "%s: a terminal, not a core dump", path);
    else
        return descriptor;

    close_descriptor(&descriptor);
    return -1;
}

bool core_file_open(struct core_file *file, const char *path, struct error *error)
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    uint64_t contents = UINT64_MAX;
    struct stat status;
    AUTO_CLOSE int source = open_source(path, &status, error);

    *file = (struct core_file){0};
    if (source < 0 ||
        (S_ISREG(status.st_mode) && !mapped_file_init(&file->mapping, source, name, error)))
        return false;

    if (S_ISREG(status.st_mode) && compression_detect(file->mapping.bytes) == COMPRESSION_NONE) {
        file->header = open_header(file->mapping.bytes, name, error);
        if (file->header)
            read_segments(file, file->mapping.bytes, &contents);
        return file->header != NULL;
    }

    mapped_file_deinit(&file->mapping);
    *file = (struct core_file){.is_unpacked = true, .source = source, .scratch = -1};
    source = -1;

    if (!open_unpacked(file, name, S_ISREG(status.st_mode), error))
        return false;

    file->mapping.identity =
        S_ISREG(status.st_mode) ? file_identity_of(&status) : (struct file_identity){0};
    return true;
}

void core_file_deinit(struct core_file *file)
{
    if (file->is_unpacked) {
        close_descriptor(&file->source);
        close_descriptor(&file->scratch);
    }

    elf_file_close(file->header);
    mapped_file_deinit(&file->mapping);
    free(file->segments.items);
    free(file->is_left_out);
    *file = (struct core_file){0};
}

struct span core_file_bytes(struct core_file *file, size_t segment, uint64_t offset)
{
    const struct elf_segment *wanted = &file->segments.items[segment];
    struct span bytes = span_from(file->mapping.bytes, wanted->offset);

    if (file->is_left_out && file->is_left_out[segment] && offset >= KEPT_START &&
        offset < MIN_OF(bytes.size, wanted->file_size))
        unpack_more(file, segment);

    bytes.size =
        MIN_OF(bytes.size,
               file->is_left_out && file->is_left_out[segment] ? KEPT_START : wanted->file_size);
    return span_from(bytes, offset);
}

bool core_file_is_cut(const struct core_file *file, size_t segment)
{
    const struct elf_segment *wanted = &file->segments.items[segment];

    return wanted->file_size && wanted->offset + wanted->file_size > file->mapping.bytes.size;
}
