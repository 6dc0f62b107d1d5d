/* The relocations that are found in the debug sections of an ET_REL file. */
#pragma once

#include <stdint.h>

enum relocation_effect {
    RELOCATION_IGNORE, /* touches nothing that we read, such as a TLS offset */
    RELOCATION_SET,
    RELOCATION_ADD,
    RELOCATION_SUBTRACT,
    RELOCATION_SET_PC_RELATIVE,
};

#define RELOCATION_ULEB128 0xff

struct debug_relocation {
    uint16_t machine, type;
    enum relocation_effect effect;
    uint8_t bits; /* of the field, or RELOCATION_ULEB128 */
};

/* NULL for one that we do not know. */
const struct debug_relocation *debug_relocation_find(uint16_t machine, uint32_t type);
