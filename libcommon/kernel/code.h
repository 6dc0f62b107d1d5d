/* A function's first bytes, from vmlinux, /proc/kcore or a vmlinuz. For this folder alone. */
#pragma once

#include "arch/tpbase_code.h"
#include "kernel/state.h"

/* In the numbers of the index or of the list that named it. */
struct function_place {
    uint64_t start, size;
    struct kallsyms *table; /* NULL for the index */
};

struct function_code {
    uint8_t bytes[TPBASE_MOST_CODE];
    size_t size;
    uint16_t machine;
};

/* The next function of the kernel itself that has this name. `position` starts at 0. */
bool kernel_next_function(struct kernel *kernel, const char *name, size_t *position,
                          struct function_place *place);

bool kernel_function_code(struct kernel *kernel, struct function_place place,
                          struct function_code *code, struct error *error);
