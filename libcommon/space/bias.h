/*
 * The bias of a mapping: address - vaddr. It is start - offset + p_offset - p_vaddr of the right
 * load segment, and the work is in telling which that is, since several may share a page of the
 * file. Nothing here guesses. The errors give only a cause.
 */
#pragma once

#include "elf/layout.h"
#include "space/mapping.h"

struct placement {
    uint64_t bias;
    const struct elf_segment *segment; /* NULL when the bias does not come from one */

    /* From bias_among_neighbours(). */
    bool ambiguous;    /* the cause of a failure: an address may yet decide */
    bool corroborated; /* more than this one mapping says that the object is loaded here */
    bool contradicted; /* code or data of this file lies where the layout has none */
};

/* True for the mapping that profiles give to addresses that are vaddrs already. */
bool bias_is_already_applied(const struct mapping *mapping);

/* From one mapping alone. `address` may be NULL, or one inside it, which helps to decide. */
bool bias_of_mapping(const struct elf_layout *layout, const struct mapping *mapping,
                     const uint64_t *address, struct placement *placement, struct error *error);

/* From the load that best explains the mappings of the same object that are near it. */
bool bias_among_neighbours(const struct elf_layout *layout, const struct mapping *mapping,
                           const struct mapping *neighbours, size_t count,
                           struct placement *placement, struct error *error);

/* By the section where there is one, since a segment may hold both code and constants. */
bool vaddr_is_code(const struct elf_layout *layout, uint64_t vaddr);
