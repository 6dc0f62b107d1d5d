/* The code of a kernel's function, from vmlinux, /proc/kcore or a vmlinuz. For this folder alone.
 */
#pragma once

#include "kernel/state.h"

struct function_code {
    struct buffer bytes;
    uint16_t machine;
};

void function_code_deinit(struct function_code *code);

/* How many functions of the kernel itself have this name. */
size_t kernel_function_count(struct kernel *kernel, const char *name);

/* Reads at most `limit` bytes of the `match`th of them, and not past its end. */
bool kernel_function_code(struct kernel *kernel, const char *name, size_t match, size_t limit,
                          struct function_code *code, struct error *error);
