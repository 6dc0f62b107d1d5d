#include "elf/relocations.h"

#define SECTION_CREL 0x40000014 /* LLVM's SHT_CREL */

/* A CREL table's header is a count above these bits. */
#define HEADER_PLACE_SHIFT 3
#define HEADER_HAS_ADDENDS 4

/* An entry's first byte says which differences follow that of the place. */
enum { NEW_SYMBOL = 1, NEW_TYPE = 2, NEW_ADDEND = 4 };

bool section_is_relocation_table(const struct elf_section *section)
{
    return section->type == SHT_RELA || section->type == SHT_REL || section->type == SECTION_CREL;
}

struct relocation_reader relocations_in_section(const struct elf_file *elf,
                                                const struct elf_section *table)
{
    struct relocation_reader reader =
        relocations_in(elf, elf_section_bytes(elf, table), table->type == SHT_RELA);

    if (table->type == SECTION_CREL) {
        uint64_t header = cursor_uleb128(&reader.cursor);

        reader.is_compact = true;
        reader.has_addends = header & HEADER_HAS_ADDENDS;
        reader.place_shift = header & HEADER_PLACE_SHIFT;
        reader.left = header >> 3;
    }
    return reader;
}

bool relocation_next_compact(struct relocation_reader *reader, struct relocation *relocation)
{
    struct cursor *cursor = &reader->cursor;
    struct relocation *last = &reader->last;
    unsigned flag_bits = reader->has_addends ? 3 : 2;

    if (reader->left == 0)
        return false;
    reader->left--;

    /* With its flags the distance may pass 64 bits, so the first byte is read apart. */
    uint8_t first = cursor_u8(cursor);
    uint64_t distance = (uint64_t)(first & 0x7f) >> flag_bits;
    uint64_t addend = (uint64_t)last->addend;

    if (first & 0x80)
        distance |= cursor_uleb128(cursor) << (7 - flag_bits);
    if (first & NEW_SYMBOL)
        last->symbol += (uint32_t)cursor_sleb128(cursor);
    if (first & NEW_TYPE)
        last->type += (uint32_t)cursor_sleb128(cursor);
    if (first & NEW_ADDEND && reader->has_addends)
        addend += (uint64_t)cursor_sleb128(cursor);

    last->addend = sign_extend(addend, reader->elf->is_64 ? 64 : 32);
    last->place += distance << reader->place_shift;
    if (!reader->elf->is_64)
        last->place = (uint32_t)last->place;

    *relocation = *last;
    return !cursor->failed;
}
