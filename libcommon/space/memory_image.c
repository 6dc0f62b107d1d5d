#include "space/memory_image.h"

#include "space/state.h"

#define LARGEST_IMAGE (UINT64_C(1) << 30)

static void put_word(const struct elf_file *elf, char *place, uint64_t value)
{
    size_t size = elf_word_size(elf);

    for (size_t i = 0; i < size; i++)
        place[elf->big_endian ? size - 1 - i : i] = (char)(value >> (8 * i));
}

/* glibc adds the bias to the addresses in the dynamic section. */
static void restore_dynamic(const struct elf_file *elf, uint64_t bias, struct buffer *image)
{
    const struct elf_segment *dynamic = layout_find_segment(&elf->layout, PT_DYNAMIC);

    if (!dynamic)
        return;

    struct span entries = span_part(buffer_span(image), dynamic->offset, dynamic->file_size);

    for (struct cursor cursor = elf_cursor(elf, entries); elf_read_word(elf, &cursor) != DT_NULL;) {
        char *place = image->data + dynamic->offset + cursor.position;
        uint64_t value = elf_read_word(elf, &cursor);

        if (!cursor.failed && layout_segment_at(&elf->layout, value - bias))
            put_word(elf, place, value - bias);
    }
}

static void drop_section_headers(const struct elf_file *elf, struct buffer *image)
{
    size_t offset = elf->is_64 ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff);
    size_t count = elf->is_64 ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum);

    put_word(elf, image->data + offset, 0);
    memset(image->data + count, 0, 2 * sizeof(Elf64_Half)); /* and e_shstrndx */
}

bool memory_image_read(struct space *space, const struct mapped_object *object,
                       struct buffer *image)
{
    const struct elf_file *elf = object->elf;
    const struct elf_segment *first = layout_find_segment(&elf->layout, PT_LOAD);

    if (!first || !object->header_address)
        return false;

    uint64_t bias = object->header_address + first->offset - first->vaddr;

    for (size_t i = 0; i < elf->layout.segment_count; i++) {
        const struct elf_segment *segment = &elf->layout.segments[i];

        if (segment->type != PT_LOAD)
            continue;
        if (segment->offset < image->size || segment->offset > LARGEST_IMAGE ||
            segment->file_size > LARGEST_IMAGE - segment->offset)
            return false;

        size_t gap = segment->offset - image->size;

        memset(buffer_room(image, gap), 0, gap);
        image->size += gap;
        if (!space_append_source(space, segment->vaddr + bias, segment->file_size, image))
            return false;
    }

    if (image->size < sizeof(Elf64_Ehdr))
        return false;

    drop_section_headers(elf, image);
    restore_dynamic(elf, bias, image);
    return true;
}
