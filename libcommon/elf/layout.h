/*
 * Where an object's parts lie in the file and in memory, and the translation between the two. An
 * opened ELF file has a layout, and so has an index, which serves after the file is gone. A layout
 * borrows its arrays from that owner.
 *
 * An ET_REL file has no addresses, so its allocated sections are given made-up vaddrs that do not
 * overlap. All of libcommon works in those; only the user sees a section and a place within it.
 */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct elf_segment {
    uint32_t type, flags;
    uint64_t offset, vaddr, file_size, memory_size, align;
};

struct elf_section {
    const char *name; /* never NULL */
    uint32_t type, link, info;
    uint64_t flags, vaddr, offset, size, align;
};

struct elf_layout {
    uint16_t type, machine;

    /* A debug file whose offsets are no longer the run-time file's. */
    bool offsets_rewritten;

    struct elf_segment *segments;
    size_t segment_count;
    struct elf_section *sections; /* by section number */
    size_t section_count;
};

/* These return the first match, or NULL. An empty section yields to a namesake. */
const struct elf_segment *layout_find_segment(const struct elf_layout *layout, uint32_t type);
const struct elf_segment *layout_segment_at(const struct elf_layout *layout, uint64_t vaddr);
const struct elf_section *layout_find_section(const struct elf_layout *layout, const char *name);
const struct elf_section *layout_section_at(const struct elf_layout *layout, uint64_t vaddr);

/* True when no section takes up memory. */
bool layout_has_no_contents(const struct elf_layout *layout);

/* The errors have no subject: the caller knows the file's name. */
bool layout_check_offsets(const struct elf_layout *layout, struct error *error);
bool layout_offset_to_vaddr(const struct elf_layout *layout, uint64_t offset, uint64_t *vaddr,
                            struct error *error);
bool layout_vaddr_to_offset(const struct elf_layout *layout, uint64_t vaddr, uint64_t *offset,
                            struct error *error);
