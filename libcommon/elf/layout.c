#include "elf/layout.h"

#include <inttypes.h>
#include <string.h>

const struct elf_segment *layout_find_segment(const struct elf_layout *layout, uint32_t type)
{
    for (size_t i = 0; i < layout->segment_count; i++) {
        if (layout->segments[i].type == type)
            return &layout->segments[i];
    }
    return NULL;
}

static bool within(uint64_t value, uint64_t start, uint64_t size)
{
    return value >= start && value - start < size;
}

const struct elf_segment *layout_segment_at(const struct elf_layout *layout, uint64_t vaddr)
{
    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];

        if (segment->type == PT_LOAD && within(vaddr, segment->vaddr, segment->memory_size))
            return segment;
    }
    return NULL;
}

const struct elf_section *layout_find_section(const struct elf_layout *layout, const char *name)
{
    const struct elf_section *empty = NULL;

    for (size_t i = 0; i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];

        if (strcmp(section->name, name) != 0)
            continue;
        if (section->size)
            return section;
        if (!empty)
            empty = section;
    }
    return empty;
}

const struct elf_section *layout_section_at(const struct elf_layout *layout, uint64_t vaddr)
{
    for (size_t i = 0; i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];

        /* .tbss takes no room: it shares its addresses with the next section. */
        if (section->flags & SHF_TLS && section->type == SHT_NOBITS)
            continue;
        if (section->flags & SHF_ALLOC && within(vaddr, section->vaddr, section->size))
            return section;
    }
    return NULL;
}

bool layout_check_offsets(const struct elf_layout *layout, struct error *error)
{
    return !layout->offsets_rewritten ||
           FAIL(error, "a debug file whose file offsets were rewritten; the executable is needed");
}

bool layout_offset_to_vaddr(const struct elf_layout *layout, uint64_t offset, uint64_t *vaddr,
                            struct error *error)
{
    size_t matches = 0;

    if (!layout_check_offsets(layout, error))
        return false;

    for (size_t i = 0; layout->type == ET_REL && i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];

        if (section->flags & SHF_ALLOC && section->type != SHT_NOBITS &&
            within(offset, section->offset, section->size)) {
            *vaddr = section->vaddr + (offset - section->offset);
            return true;
        }
    }

    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];

        if (segment->type == PT_LOAD && within(offset, segment->offset, segment->file_size)) {
            *vaddr = segment->vaddr + (offset - segment->offset);
            matches++;
        }
    }

    return matches == 1 || FAIL(error, "offset 0x%" PRIx64 " is in %s", offset,
                                matches ? "several load segments" : "no load segment");
}

bool layout_vaddr_to_offset(const struct elf_layout *layout, uint64_t vaddr, uint64_t *offset,
                            struct error *error)
{
    bool by_section = layout->type == ET_REL;
    const struct elf_section *section = by_section ? layout_section_at(layout, vaddr) : NULL;
    const struct elf_segment *segment = by_section ? NULL : layout_segment_at(layout, vaddr);

    if (!layout_check_offsets(layout, error))
        return false;
    if (!section && !segment)
        return FAIL(error, "vaddr 0x%" PRIx64 " is in no load segment", vaddr);

    if (section && section->type == SHT_NOBITS)
        return FAIL(error, "%s is zero-filled memory, which has no file offset", section->name);
    if (segment && vaddr - segment->vaddr >= segment->file_size)
        return FAIL(error, "vaddr 0x%" PRIx64 " is in .bss, which has no file offset", vaddr);

    *offset = section ? section->offset + (vaddr - section->vaddr)
                      : segment->offset + (vaddr - segment->vaddr);
    return true;
}

bool layout_has_no_contents(const struct elf_layout *layout)
{
    for (size_t i = 0; i < layout->section_count; i++) {
        if (layout->sections[i].flags & SHF_ALLOC && layout->sections[i].size)
            return false;
    }
    return true;
}
