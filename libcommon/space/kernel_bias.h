/* A kernel is not mapped from a file: profiles say where one of its symbols lay. */
#pragma once

#include "elf/elf_file.h"
#include "space/mapping.h"

/* By its contents, whatever the file is called. */
bool elf_is_kernel(const struct elf_file *elf);

/* The link address of _stext or _text, by the sections of even a stripped vmlinux, if any. */
bool kernel_start_vaddr(const struct elf_file *elf, struct text name, uint64_t *vaddr);

/*
 * The mapping starts at `symbol`. When that is NULL, it starts at the one that ends the mapping's
 * name, as in perf's "[kernel.kallsyms]_text", or else at _stext. The error gives only a cause.
 */
bool bias_of_kernel_mapping(const struct elf_file *elf, const struct mapping *mapping,
                            const char *symbol, uint64_t *bias, struct error *error);
