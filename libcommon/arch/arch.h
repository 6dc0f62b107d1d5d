/*
 * What differs between architectures, as one table of facts and hooks each. The table is chosen by
 * the target's e_machine, never by the host's, so any machine reads any other's files.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/unwind_abi.h"

struct arch {
    const char *name;
    const struct unwind_abi *unwind; /* NULL when its stacks cannot be walked */
    const struct plt_decoder *plt;
    uint16_t machine;

    bool thumb_bit;       /* bit 0 of a function's address is a mode, not part of the address */
    bool mapping_symbols; /* $a, $d, $t and $x mark kinds of bytes, and name nothing */
};

/* Never NULL: a machine of which we read only symbols and DWARF gets a table whose `machine` is 0.
 */
const struct arch *arch_for_machine(uint16_t machine);

/* The same, by the name that `uname -m` prints. */
const struct arch *arch_for_uname(const char *name, bool *is_64);

/* What a kernel of this architecture runs as its 32-bit processes. It may be the same one. */
const struct arch *arch_of_32_bit_processes(const struct arch *arch);
