/*
 * What differs between architectures, as one table of facts and hooks each. The table is chosen by
 * the target's e_machine, never by the host's, so any machine reads any other's files.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/unwind_abi.h"

enum relocation_effect {
    RELOCATION_IGNORE, /* touches nothing that we read, such as a TLS offset */
    RELOCATION_SET,
    RELOCATION_ADD,
    RELOCATION_SUBTRACT,
    RELOCATION_SET_PC_RELATIVE,
};

#define RELOCATION_ULEB128 0xff

/* A relocation that is found in the debug sections of an ET_REL file. */
struct debug_relocation {
    uint32_t type;
    enum relocation_effect effect;
    uint8_t bits; /* of the field, or RELOCATION_ULEB128 */
};

struct arch {
    const char *name;
    uint16_t machine;

    bool thumb_bit;       /* bit 0 of a function's address is a mode, not part of the address */
    bool mapping_symbols; /* $a, $d, $t and $x mark kinds of bytes, and name nothing */

    const struct register_run *core_registers; /* the order of pr_reg, in NT_PRSTATUS */
    const struct unwind_abi *unwind;           /* NULL when its stacks cannot be walked */

    const struct debug_relocation *debug_relocations; /* ends with type 0 */
    const struct plt_decoder *plt;
};

extern const struct arch arch_x86_64, arch_i386, arch_aarch64, arch_arm, arch_riscv, arch_s390,
    arch_ppc64;

/* For arch_for_machine(). The table's `machine` is 0, and it has at most `debug_relocations`. */
const struct arch *arch_among_others(uint16_t machine);

/* Never NULL: a machine that we do not know gets a table whose `machine` is 0, with no hooks. */
const struct arch *arch_for_machine(uint16_t machine);

/* The same, by the name that `uname -m` prints. */
const struct arch *arch_for_uname(const char *name, bool *is_64);

/* What a kernel of this architecture runs as its 32-bit processes. It may be the same one. */
const struct arch *arch_of_32_bit_processes(const struct arch *arch);
