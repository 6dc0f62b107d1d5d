/*
 * Applies an ET_REL file's relocations to a debug section, against the layout's made-up vaddrs.
 * libdwfl does this only for a file that it opens and lays out itself, which rules out one that we
 * unpacked or whose layout must match a stripped twin's.
 */
#pragma once

#include "elf/elf_file.h"

/* The table that applies to `section`, or NULL. Only an ET_REL file has one still to apply. */
const struct elf_section *debug_relocations_for(const struct elf_file *elf,
                                                const struct elf_section *section);

/* The error gives only a cause. */
bool relocate_debug_section(const struct elf_file *elf, const struct elf_section *table,
                            uint8_t *bytes, size_t size, struct error *error);
