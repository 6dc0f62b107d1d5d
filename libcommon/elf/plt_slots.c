#include "elf/plt_slots.h"

#include <stdlib.h>

#include "elf/dynamic_table.h"
#include "elf/relocations.h"

#define PPC64_ABI_V2 2

static uint64_t word_at(const struct elf_file *binary, uint64_t vaddr)
{
    struct cursor cursor = elf_cursor(binary, elf_bytes_from(binary, vaddr));

    return elf_read_word(binary, &cursor);
}

/* The vaddr that the IFUNC's symbol has in a symbol set. */
static uint64_t resolver_of(const struct elf_file *binary, const struct relocation *relocation,
                            bool has_addend)
{
    uint64_t vaddr = has_addend ? (uint64_t)relocation->addend : word_at(binary, relocation->place);

    if (binary->layout.machine == EM_PPC64 && binary->big_endian &&
        (binary->flags & EF_PPC64_ABI) != PPC64_ABI_V2)
        return word_at(binary, vaddr); /* it was a descriptor */
    if (binary->arch->thumb_bit)
        vaddr &= ~UINT64_C(1);
    return binary->is_64 ? vaddr : (uint32_t)vaddr;
}

static const struct slot_relocation *describe(const struct elf_file *binary, uint32_t type)
{
    for (const struct slot_relocation *known = binary->arch->plt->relocations; known->type;
         known++) {
        if (known->type == type)
            return known;
    }
    return NULL;
}

static void add_table(struct plt_slots *slots, const struct elf_file *binary, struct span table,
                      bool has_addends)
{
    struct relocation_reader reader = relocations_in(binary, table, has_addends);
    struct relocation relocation;

    while (relocation_next(&reader, &relocation)) {
        const struct slot_relocation *known = describe(binary, relocation.type);

        if (!known || plt_slots_find(slots, relocation.place))
            continue;

        *ARRAY_PUSH(slots) = (struct plt_slot){
            .relocation = known,
            .symbol = relocation.symbol,
            .resolver =
                known->kind == SLOT_IFUNC ? resolver_of(binary, &relocation, has_addends) : 0,
        };
        number_map_put(&slots->places, relocation.place, slots->count);
    }
}

static uint64_t dynamic_value_or_0(const struct elf_file *binary, int64_t tag)
{
    uint64_t value;

    return elf_dynamic_value(binary, tag, &value) ? value : 0;
}

static void add_dynamic_tables(struct plt_slots *slots, const struct elf_file *binary)
{
    size_t word = elf_word_size(binary);

    add_table(slots, binary, elf_dynamic_table(binary, DT_JMPREL, DT_PLTRELSZ),
              dynamic_value_or_0(binary, DT_PLTREL) == DT_RELA);

    /* RELATIVE relocations come first, and are most of a large library's: leave them unread. */
    add_table(slots, binary,
              span_from(elf_dynamic_table(binary, DT_RELA, DT_RELASZ),
                        dynamic_value_or_0(binary, DT_RELACOUNT) * 3 * word),
              true);
    add_table(slots, binary,
              span_from(elf_dynamic_table(binary, DT_REL, DT_RELSZ),
                        dynamic_value_or_0(binary, DT_RELCOUNT) * 2 * word),
              false);
}

/* A static program applies its own relocations, and no segment leads to them. */
static void add_static_tables(struct plt_slots *slots, const struct elf_file *binary)
{
    static const char *const names[] = {".rela.iplt", ".rela.plt", ".rela.dyn",
                                        ".rel.iplt",  ".rel.plt",  ".rel.dyn"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct elf_section *section = layout_find_section(&binary->layout, names[i]);

        if (section)
            add_table(slots, binary, elf_section_bytes(binary, section), section->type == SHT_RELA);
    }
}

static bool lies_in(const struct elf_file *binary, uint64_t vaddr, uint32_t permission)
{
    const struct elf_segment *segment = layout_segment_at(&binary->layout, vaddr);

    return segment && segment->flags & permission;
}

static bool starts_with_ifunc_relocation(const struct elf_file *binary, struct span bytes,
                                         bool has_addends)
{
    struct relocation_reader reader = relocations_in(binary, bytes, has_addends);
    struct relocation relocation;

    if (!relocation_next(&reader, &relocation) || relocation.symbol)
        return false;

    const struct slot_relocation *known = describe(binary, relocation.type);

    return known && known->kind == SLOT_IFUNC && lies_in(binary, relocation.place, PF_W) &&
           lies_in(binary, resolver_of(binary, &relocation, has_addends), PF_X);
}

/*
 * Without section headers they are told by their shape. Data that only looks like one does no
 * harm, since no stub jumps through its slot.
 */
static void search_for_static_tables(struct plt_slots *slots, const struct elf_file *binary)
{
    const struct elf_layout *layout = &binary->layout;
    bool has_addends = layout->machine != EM_386 && layout->machine != EM_ARM;
    size_t word = elf_word_size(binary);
    size_t entry_size = (has_addends ? 3 : 2) * word;
    size_t room = binary->bytes.size; /* segments may overlap */

    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];
        struct span bytes = elf_segment_bytes(binary, segment);

        if (segment->type != PT_LOAD || bytes.size > room)
            continue;

        room -= bytes.size;
        for (size_t at = -segment->vaddr % word; at + entry_size <= bytes.size; at += word) {
            struct span entry = span_part(bytes, at, entry_size);

            if (starts_with_ifunc_relocation(binary, entry, has_addends))
                add_table(slots, binary, entry, has_addends);
        }
    }
}

void plt_slots_init(struct plt_slots *slots, const struct elf_file *binary)
{
    *slots = (struct plt_slots){0};

    if (layout_find_segment(&binary->layout, PT_DYNAMIC))
        add_dynamic_tables(slots, binary);
    else if (binary->layout.section_count)
        add_static_tables(slots, binary);
    else
        search_for_static_tables(slots, binary);
}

void plt_slots_deinit(struct plt_slots *slots)
{
    free(slots->items);
    number_map_deinit(&slots->places);
    *slots = (struct plt_slots){0};
}

struct plt_slot *plt_slots_find(const struct plt_slots *slots, uint64_t vaddr)
{
    uint64_t position = number_map_get(&slots->places, vaddr);

    return position ? &slots->items[position - 1] : NULL;
}
