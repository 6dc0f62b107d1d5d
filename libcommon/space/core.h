/* A core dump, by the kernel or by gcore: its mappings, its threads and the memory that it kept. */
#pragma once

#include "elf/elf_file.h"
#include "space/mapping.h"
#include "space/thread.h"

/* All zero is an empty core. */
struct core {
    struct elf_file *elf;

    struct {
        struct dumped_range *items;
        size_t count, capacity;
    } memory;
};

/* Takes over `elf`, even on failure, and fills the empty lists. There are no threads for a machine
 * whose registers we do not know. */
bool core_init(struct core *core, struct elf_file *elf, struct mapping_list *mappings,
               struct thread_list *threads, struct error *error);
void core_deinit(struct core *core);

/* What was dumped from this address on, up to the end of its mapping. It may be empty. */
struct span core_memory_from(const struct core *core, uint64_t address);
