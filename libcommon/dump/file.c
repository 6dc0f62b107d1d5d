#include "dump/file.h"

#include "dump/kdump.h"
#include "elf/notes.h"
#include "space/core_file.h"

#define ELF_BLOCK_SIZE 4096
#define LARGEST_PHYSICAL (UINT64_C(1) << 52)

/* False when the notes are cut off. */
static bool add_segment(struct dump_file *file, struct cursor *table)
{
    uint32_t type = cursor_u32(table);

    cursor_skip(table, sizeof(Elf64_Word));

    uint64_t offset = cursor_u64(table);

    cursor_skip(table, sizeof(Elf64_Addr));

    uint64_t start = cursor_u64(table);
    uint64_t size = cursor_u64(table); /* makedumpfile leaves the rest of p_memsz out */

    cursor_skip(table, 2 * sizeof(Elf64_Xword));

    if (type == PT_NOTE && file->notes.size == 0)
        return dump_stream_append(&file->stream, offset, size, &file->notes);
    if (type != PT_LOAD || start >= LARGEST_PHYSICAL || size >= LARGEST_PHYSICAL ||
        offset >= LARGEST_PHYSICAL)
        return true;

    mapping_table_add(&file->segments,
                      (struct mapping){start, start + size, offset, .name = text_of("")});
    file->block_count = MAX_OF(file->block_count, (start + size) / ELF_BLOCK_SIZE);
    return true;
}

static bool open_elf(struct dump_file *file, struct error *error)
{
    const char *path = file->stream.path;
    CLEANUP(buffer_deinit) struct buffer table = {0};
    Elf64_Ehdr header;
    Elf64_Shdr first;

    bool has_header = dump_stream_read(&file->stream, 0, &header, sizeof header);

    if (!has_header && file->stream.is_flattened)
        return FAIL(error, "%s: cut short in its headers", path);
    if (!has_header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return FAIL(error, "%s: not a kernel crash dump", path);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return true;
    if (le16toh(header.e_type) != ET_CORE)
        return FAIL(error, "%s: not a kernel crash dump", path);

    uint64_t count = le16toh(header.e_phnum);

    if (count == PN_XNUM &&
        dump_stream_read(&file->stream, le64toh(header.e_shoff), &first, sizeof first))
        count = le32toh(first.sh_info);
    if (!dump_stream_append(&file->stream, le64toh(header.e_phoff), count * sizeof(Elf64_Phdr),
                            &table))
        return FAIL(error, "%s: cut short in its headers", path);

    file->machine = le16toh(header.e_machine);
    file->block_size = ELF_BLOCK_SIZE;

    for (struct cursor cursor = cursor_over(buffer_span(&table), false); cursor_left(&cursor);) {
        if (!add_segment(file, &cursor))
            return FAIL(error, "%s: cut short in its headers", path);
    }

    struct span notes = buffer_span(&file->notes);

    return notes_find(notes, false, 4, "VMCOREINFO", 0).data ||
           !notes_find(notes, false, 4, "CORE", NT_PRPSINFO).data ||
           FAIL(error, "%s: a process's core, not a kernel crash dump", path);
}

bool dump_file_open(struct dump_file *file, const char *path, struct error *error)
{
    char magic[sizeof KDUMP_MAGIC - 1];

    *file = (struct dump_file){0};
    if (!dump_stream_open(&file->stream, path, error))
        return false;

    bool is_kdump = dump_stream_read(&file->stream, 0, magic, sizeof magic) &&
                    memcmp(magic, KDUMP_MAGIC, sizeof magic) == 0;

    if (!(is_kdump ? kdump_open(file, error) : open_elf(file, error)))
        return false;
    if (file->machine != EM_X86_64 && file->machine != EM_AARCH64)
        return FAIL_UNSUPPORTED(
            error, "%s: only the dumps of x86-64 and little-endian arm64 kernels can be read",
            path);

    struct span note = notes_find(buffer_span(&file->notes), false, 4, "VMCOREINFO", 0);

    if (file->vmcoreinfo.size == 0)
        buffer_add(&file->vmcoreinfo, note.data, note.size);
    return true;
}

void dump_file_deinit(struct dump_file *file)
{
    kdump_close(file->kdump);
    mapping_table_deinit(&file->segments);
    buffer_deinit(&file->notes);
    buffer_deinit(&file->vmcoreinfo);
    dump_stream_deinit(&file->stream);
}

enum page_state dump_file_read_block(struct dump_file *file, uint64_t number, uint8_t *bytes)
{
    if (number >= file->block_count)
        return PAGE_LEFT_OUT;
    if (file->kdump)
        return kdump_read_page(file, number, bytes);

    for (size_t done = 0, size; done < ELF_BLOCK_SIZE; done += size) {
        uint64_t address = number * ELF_BLOCK_SIZE + done;
        const struct mapping *segment = mapping_table_find(&file->segments, address);

        if (!segment)
            return PAGE_LEFT_OUT;

        size = MIN_OF(ELF_BLOCK_SIZE - done, segment->limit - address);
        if (!dump_stream_read(&file->stream, segment->offset + (address - segment->start),
                              bytes + done, size))
            return PAGE_CUT_OFF;
    }
    return PAGE_READ;
}

uint64_t dump_file_next_block(struct dump_file *file, uint64_t number)
{
    if (file->kdump)
        return kdump_next_page(file, number);

    const struct mapping *segment = mapping_table_from(&file->segments, number * ELF_BLOCK_SIZE);

    return segment ? MAX_OF(number, segment->start / ELF_BLOCK_SIZE) : file->block_count;
}
