/* The general registers by the names that gdb gives them. */
#pragma once

#include "arch/arch.h"

#define MOST_NAMED_REGISTERS 48

struct named_register {
    struct text name;
    uint64_t value;
};

struct register_list {
    struct named_register items[MOST_NAMED_REGISTERS];
    size_t count;
};

/* Those that are known. `saved` is NT_PRSTATUS's array, which adds the flags and their like. */
struct register_list registers_name(const struct arch *arch, const struct registers *registers,
                                    const uint64_t *saved, size_t saved_count);
