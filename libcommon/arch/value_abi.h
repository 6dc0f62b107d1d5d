/* What each architecture's ABI says of the registers that variables live in, by DWARF numbers. */
#pragma once

#include "arch/arch.h"

#define LARGEST_REGISTER 16
#define LARGEST_FLOAT_NOTE 512 /* of which the rest is not needed */

/* How a register holds a float or a double. */
enum float_storage {
    FLOAT_IN_LOW_BYTES,
    FLOAT_IN_FIRST_BYTES,
    FLOAT_AS_DOUBLE,
    FLOAT_AS_EXTENDED,
};

/* `count` registers from number `first`, at `offset` in the note. Lists end with zeros. */
struct float_run {
    uint16_t first, count, offset;
    uint8_t stride, size;
    uint8_t storage;    /* enum float_storage */
    uint8_t saved_size; /* how much of each a called function must preserve */
};

struct value_abi {
    uint64_t callee_saved; /* a bit for each of a struct registers */

    uint32_t float_note;
    const struct float_run *floats;

    /*
     * Where a signal frame has the contents of that note, counted from its general registers, or 0.
     * On x86-64, what lies there is a pointer to them. On AArch64, a record's magic number and size
     * come first.
     */
    uint16_t signal_floats;
    bool signal_floats_are_apart;
    uint32_t signal_floats_magic;

    /* Thread-local blocks lie below the thread pointer, or else after a header that starts
     * `tls_bias` below it. */
    bool tls_is_below;
    uint32_t tls_header, tls_bias;
};

/* NULL for a machine whose stacks cannot be walked. */
const struct value_abi *value_abi_of(const struct arch *arch);

/* NULL when the register is not a floating-point one. */
const struct float_run *value_abi_float(const struct value_abi *abi, uint64_t column);
