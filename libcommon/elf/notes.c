#include "elf/notes.h"

#include <libdeflate.h>

#define NOTE_GO_BUILD_ID 4
#define NOTE_FDO_PACKAGE 0xcafe1a7e

bool note_next(struct cursor *cursor, size_t alignment, struct note *note)
{
    uint32_t owner_size = cursor_u32(cursor);

    /* A linker that joins notes of two alignments leaves zeros between them. */
    while (owner_size == 0 && !cursor->failed)
        owner_size = cursor_u32(cursor);

    uint32_t description_size = cursor_u32(cursor);

    note->type = cursor_u32(cursor);
    note->owner = span_padded_string(cursor_span(cursor, owner_size));
    cursor_align(cursor, alignment);
    note->description = cursor_span(cursor, description_size);
    cursor_align(cursor, alignment);
    return !cursor->failed;
}

struct span notes_find(struct span notes, bool big_endian, size_t alignment, const char *owner,
                       uint32_t type)
{
    struct cursor cursor = cursor_over(notes, big_endian);
    struct note note;

    while (note_next(&cursor, alignment, &note)) {
        if (note.type == type && text_is(note.owner, owner) && note.description.size)
            return note.description;
    }
    return (struct span){0};
}

static struct span find_in(const struct elf_file *elf, struct span notes, uint64_t alignment,
                           const char *owner, uint32_t type)
{
    struct span found = {0};

    if (alignment == 8)
        found = notes_find(notes, elf->big_endian, 8, owner, type);

    /* mold puts notes of both alignments under one PT_NOTE. */
    return found.data ? found : notes_find(notes, elf->big_endian, 4, owner, type);
}

struct span elf_find_note(const struct elf_file *elf, const char *owner, uint32_t type)
{
    const struct elf_layout *layout = &elf->layout;
    struct span found = {0};

    for (size_t i = 0; !found.data && i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];

        if (section->type == SHT_NOTE)
            found = find_in(elf, elf_section_bytes(elf, section), section->align, owner, type);
    }

    /* A debug file's segments may describe bytes that it no longer has. */
    for (size_t i = 0; !found.data && !elf->debug_only && i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];

        if (segment->type == PT_NOTE)
            found = find_in(elf, elf_segment_bytes(elf, segment), segment->align, owner, type);
    }
    return found;
}

struct text elf_go_build_id(const struct elf_file *elf)
{
    return span_padded_string(elf_find_note(elf, "Go", NOTE_GO_BUILD_ID));
}

struct text elf_package_note(const struct elf_file *elf)
{
    return span_padded_string(elf_find_note(elf, "FDO", NOTE_FDO_PACKAGE));
}

struct debuglink elf_debuglink(const struct elf_file *elf)
{
    struct cursor cursor = elf_cursor(elf, elf_named_section_bytes(elf, ".gnu_debuglink"));
    struct debuglink link = {.name = cursor_string(&cursor)};

    cursor_align(&cursor, 4);
    link.crc = cursor_u32(&cursor);
    return cursor.failed || link.name.size == 0 ? (struct debuglink){0} : link;
}

/* The section is in both files, and a flag tells the supplementary one. */
static struct altlink read_debug_sup(const struct elf_file *elf, bool supplementary)
{
    struct cursor cursor = elf_cursor(elf, elf_named_section_bytes(elf, ".debug_sup"));
    struct altlink link;

    cursor_u16(&cursor); /* version */
    if ((cursor_u8(&cursor) != 0) != supplementary)
        return (struct altlink){0};

    link.name = cursor_string(&cursor);
    link.build_id = cursor_span(&cursor, cursor_uleb128(&cursor));
    return cursor.failed ? (struct altlink){0} : link;
}

struct altlink elf_altlink(const struct elf_file *elf)
{
    struct cursor cursor = elf_cursor(elf, elf_named_section_bytes(elf, ".gnu_debugaltlink"));
    struct altlink link = {.name = cursor_string(&cursor)};

    link.build_id = cursor_span(&cursor, cursor_left(&cursor));
    return cursor.failed || link.build_id.size == 0 ? read_debug_sup(elf, false) : link;
}

struct span elf_alt_identity(const struct elf_file *elf)
{
    struct span build_id = elf_find_note(elf, "GNU", NT_GNU_BUILD_ID);

    return build_id.data ? build_id : read_debug_sup(elf, true).build_id;
}

uint32_t elf_debuglink_crc(const struct elf_file *elf)
{
    return libdeflate_crc32(0, elf->bytes.data, elf->bytes.size);
}
