/* A table of REL, RELA or CREL entries, read one at a time. It borrows from the file. */
#pragma once

#include "elf/elf_file.h"

struct relocation {
    uint64_t place; /* r_offset */
    uint32_t type, symbol;
    int64_t addend; /* 0 in a REL table, where it is stored at the place */
};

struct relocation_reader {
    const struct elf_file *elf;
    struct cursor cursor;
    bool has_addends;

    /* A CREL table gives each entry as its difference from the last. */
    bool is_compact;
    unsigned place_shift;
    uint64_t left;
    struct relocation last;
};

bool section_is_relocation_table(const struct elf_section *section);
struct relocation_reader relocations_in_section(const struct elf_file *elf,
                                                const struct elf_section *table);

/* For relocation_next(). */
bool relocation_next_compact(struct relocation_reader *reader, struct relocation *relocation);

static inline struct relocation_reader relocations_in(const struct elf_file *elf, struct span table,
                                                      bool has_addends)
{
    return (struct relocation_reader){elf, elf_cursor(elf, table), has_addends};
}

static inline bool relocation_next(struct relocation_reader *reader, struct relocation *relocation)
{
    const struct elf_file *elf = reader->elf;

    if (reader->is_compact)
        return relocation_next_compact(reader, relocation);

    relocation->place = elf_read_word(elf, &reader->cursor);

    uint64_t info = elf_read_word(elf, &reader->cursor);
    uint64_t addend = reader->has_addends ? elf_read_word(elf, &reader->cursor) : 0;

    relocation->type = (uint32_t)(elf->is_64 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info));
    relocation->symbol = (uint32_t)(elf->is_64 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
    relocation->addend = sign_extend(addend, elf->is_64 ? 64 : 32);

    /* MIPS64 has no one number there, but a symbol and then four bytes: the first type is last. */
    if (elf->layout.machine == EM_MIPS && elf->is_64 && !elf->big_endian) {
        relocation->symbol = (uint32_t)info;
        relocation->type = __builtin_bswap32((uint32_t)(info >> 32));
    }
    return !reader->cursor.failed;
}
