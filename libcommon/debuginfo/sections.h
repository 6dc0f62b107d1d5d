/*
 * The DWARF sections of one file, ready to read: inflated, and in an ET_REL file relocated. libdw
 * would inflate every section, needed or not, one after another, and older versions drop zstd
 * sections in silence. The spans borrow from the ELF file or from memory that this struct owns.
 */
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
    DEBUG_SECTION_COUNT,
};

/* Sets of sections, a bit for each. */
#define DEBUG_ALL_SECTIONS ((1U << DEBUG_SECTION_COUNT) - 1)
#define DEBUG_CODE_SECTIONS (DEBUG_ALL_SECTIONS & ~(1U << DEBUG_TYPES))

struct debug_sections {
    struct span bytes[DEBUG_SECTION_COUNT];
    bool big_endian;
    struct span owned[DEBUG_SECTION_COUNT];
};

/* As in ".debug_info". */
const char *debug_section_name(enum debug_section section);

/* Finds it under any of its names: .debug_info, .zdebug_info, .debug_info.dwo. NULL if empty. */
const struct elf_section *elf_debug_section(const struct elf_file *elf, enum debug_section section);

bool elf_section_is_compressed(const struct elf_section *section);
bool elf_has_dwarf(const struct elf_file *elf);

/*
 * Loads the `wanted` ones, side by side. Those that the file lacks stay empty. The error names the
 * section, but not the file.
 */
bool debug_sections_load(struct debug_sections *sections, const struct elf_file *elf,
                         unsigned wanted, struct error *error);
void debug_sections_deinit(struct debug_sections *sections);
