/* A table that the dynamic section places with one tag and sizes with another. */
#pragma once

#include "elf/elf_file.h"

/* Cut to what the file holds, and empty when either tag is missing. */
static inline struct span elf_dynamic_table(const struct elf_file *elf, int64_t tag,
                                            int64_t size_tag)
{
    uint64_t vaddr;
    uint64_t size;

    if (!elf_dynamic_value(elf, tag, &vaddr) || !elf_dynamic_value(elf, size_tag, &size))
        return (struct span){0};

    struct span table = elf_bytes_from(elf, vaddr);

    return span_part(table, 0, MIN_OF(size, table.size));
}
