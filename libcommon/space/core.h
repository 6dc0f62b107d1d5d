/*
 * A core dump, by the kernel, by gcore or by qemu-user: its mappings, its threads, the memory that
 * it kept, and what it says of the crash.
 */
#pragma once

#include "context/context.h"
#include "space/core_file.h"
#include "space/mapping_table.h"
#include "space/thread.h"

/* All zero is an empty core. */
struct core {
    struct core_file file;
    struct {
        struct dumped_range *items;
        size_t count, capacity;
    } memory;

    /* The notes. The data is NULL without one. */
    struct span auxiliary_vector, mapped_files, signal_info;

    uint32_t pid;         /* or 0 */
    char *name, *command; /* of the process; either may be NULL */
};

struct dumped_range {
    uint64_t start, limit;
    unsigned flags;
    size_t segment;
};

/*
 * Fills the empty lists. There are no threads for a machine whose registers we do not know.
 * `executable` may be NULL. After a failure the core still needs core_deinit().
 */
bool core_open(struct core *core, struct context *context, const char *path, const char *executable,
               struct mapping_table *mappings, struct thread_list *threads, struct error *error);
void core_deinit(struct core *core);

const struct dumped_range *core_range_at(const struct core *core, uint64_t address);

/* Some of what was dumped from this address on, within its mapping. It may be empty. */
struct span core_memory_from(struct core *core, uint64_t address);

/* An entry of the auxiliary vector, or 0. */
uint64_t core_auxiliary_value(const struct core *core, uint64_t type);

/* For a core with no NT_FILE note: works out the ELF objects, and names their mappings. */
void core_add_loaded_objects(struct core *core, struct context *context, const char *executable,
                             struct mapping_table *mappings);
