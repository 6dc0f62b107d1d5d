/* Offsets in the kernel's structs: of any member, and of the thread pointer. */
#pragma once

#include "kernel/kernel.h"
#include "kernel/types.h"

/* "btf", "dwarf" or "code". */
const char *offset_method_name(enum offset_method method);

/* Fails when there are no types to be had. */
struct type_source *kernel_types_open(struct kernel *kernel, enum offset_method method,
                                      struct error *error);

/* The same with METHOD_BTF or METHOD_DWARF alone. The error gives only a cause. */
struct type_source *kernel_types_try(struct kernel *kernel, enum offset_method method,
                                     struct error *error);

/* member_offset(), for a path that a user typed. The error gives only a cause. */
bool kernel_member_offset(struct type_source *types, struct text path, uint64_t *offset,
                          struct error *error);

/* Where in task_struct a thread's TLS base is kept. An implausible result is an error. */
bool kernel_tpbase(struct kernel *kernel, enum offset_method method, uint64_t *offset,
                   enum offset_method *used, struct error *error);
