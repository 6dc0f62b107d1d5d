/* Which DWARF sections a file has. debuginfo/sections.h reads them. */
#pragma once

#include "elf/elf_file.h"

enum debug_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_CU_INDEX,
    DEBUG_TYPES,
    DEBUG_FRAME,
    DEBUG_LOC,
    DEBUG_LOCLISTS,
    DEBUG_ARANGES,
    DEBUG_SECTION_COUNT,
};

/* As in ".debug_info". */
const char *debug_section_name(enum debug_section section);

/* Finds it under any of its names: .debug_info, .zdebug_info, .debug_info.dwo. NULL if empty. */
const struct elf_section *elf_debug_section(const struct elf_file *elf, enum debug_section section);

/* Only that of a split unit. clang -gsplit-dwarf=single leaves those beside the skeleton's. */
const struct elf_section *elf_split_debug_section(const struct elf_file *elf,
                                                  enum debug_section section);

bool elf_section_is_compressed(const struct elf_section *section);
bool elf_has_dwarf(const struct elf_file *elf);
