/* Offsets in the kernel's structs: of any member, and of the thread pointer. */
#pragma once

#include "kernel/kernel.h"

/* In the order in which METHOD_ANY tries them. */
enum offset_method { METHOD_ANY, METHOD_BTF, METHOD_DWARF, METHOD_CODE, METHOD_COUNT };

/* "btf", "dwarf" or "code". */
const char *offset_method_name(enum offset_method method);

struct member_finder;

/* It borrows the kernel. Fails when there are no types to be had. */
struct member_finder *member_finder_open(struct kernel *kernel, enum offset_method method,
                                         struct error *error);

/* The same with METHOD_BTF or METHOD_DWARF alone. The error gives only a cause. */
struct member_finder *member_finder_try(struct kernel *kernel, enum offset_method method,
                                        struct error *error);
void member_finder_close_pointee(struct member_finder **finder);

/* The types that it uses. It owns them. */
struct type_source *member_finder_types(const struct member_finder *finder);

/* `used` is set to the method that gave the answer. The errors give only a cause. */
bool member_finder_find(struct member_finder *finder, struct text path, uint64_t *offset,
                        enum offset_method *used, struct error *error);

/* Where in task_struct a thread's TLS base is kept. An implausible result is an error. */
bool kernel_tpbase(struct kernel *kernel, enum offset_method method, uint64_t *offset,
                   enum offset_method *used, struct error *error);
