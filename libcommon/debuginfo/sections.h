/*
 * The DWARF sections of one file, ready to read: inflated, and in an ET_REL file relocated. libdw
 * would inflate every section, needed or not, one after another, and older versions drop zstd
 * sections in silence. The spans borrow from the ELF file or from memory that this struct owns.
 */
#pragma once

#include "elf/debug_sections.h"

/* Sets of sections, a bit for each. */
#define DEBUG_ALL_SECTIONS ((1U << DEBUG_FRAME) - 1) /* of the entries and the lines */
#define DEBUG_CODE_SECTIONS (DEBUG_ALL_SECTIONS & ~(1U << DEBUG_TYPES))
#define DEBUG_SPLIT_SECTIONS (DEBUG_CODE_SECTIONS | 1U << DEBUG_SECTION_COUNT) /* the .dwo ones */
#define DEBUG_LOCATION_SECTIONS (1U << DEBUG_LOC | 1U << DEBUG_LOCLISTS)

/* The file's section, if it has one and the set holds it. */
const struct elf_section *debug_section_in_set(const struct elf_file *elf, unsigned set,
                                               enum debug_section which);

struct debug_sections {
    struct span bytes[DEBUG_SECTION_COUNT];
    bool big_endian;
    struct span owned[DEBUG_SECTION_COUNT];
    struct debug_sections *alt; /* those of the dwz file, which it owns; or NULL */
};

/*
 * Loads the `wanted` ones, side by side. Those that the file lacks stay empty. The error names the
 * section, but not the file.
 */
bool debug_sections_load(struct debug_sections *sections, const struct elf_file *elf,
                         unsigned wanted, struct error *error);
void debug_sections_deinit(struct debug_sections *sections);

/* Adds those of the dwz file, unless that is NULL. Deinit the sections even after a failure. */
bool debug_sections_load_alt(struct debug_sections *sections, const struct elf_file *alt,
                             unsigned wanted, struct error *error);

/* The next version fails with ENOTSUP. Any other that we do not read is taken for damage. */
bool dwarf_version_check(unsigned version, struct error *error);

/* Takes a unit or a table that starts with its length. That also tells the size of its offsets. */
struct cursor dwarf_take_unit(struct cursor *section, unsigned *offset_size);
