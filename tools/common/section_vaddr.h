/* The user's vaddrs in an ET_REL file count from a section's start; libcommon's are made up. */
#pragma once

#include "elf/layout.h"

struct user_vaddr {
    uint64_t vaddr;
    const char *section; /* NULL unless the file is ET_REL */
};

/*
 * The section that typed vaddrs count from: the one called `name`, or .text when that is NULL. It
 * is NULL for a linked file. A section that the file lacks is fatal.
 */
const struct elf_section *base_section(const struct elf_layout *layout, const char *path,
                                       const char *name);

/* The error gives only a cause. */
bool vaddr_from_user(const struct elf_section *base, uint64_t typed, uint64_t *vaddr,
                     struct error *error);

struct user_vaddr vaddr_for_user(const struct elf_layout *layout, uint64_t vaddr);
