/*
 * A space says which module lies at an address, and can read memory. A source only feeds it with
 * mappings, memory and threads: a live process, a saved maps file, a core, or the caller. Objects
 * are opened on first need. To name an address, see space/symbolize.h.
 *
 * A live one follows its process: it reads the mappings again after its context was refreshed, and
 * when an address is not found. A space serves its context's thread.
 */
#pragma once

#include "space/core.h"
#include "space/live.h"
#include "space/mapping_table.h"
#include "space/object.h"
#include "space/thread.h"

/* Set one of the first three. The strings are borrowed. */
struct space_request {
    unsigned pid;
    const char *maps, *core;
    const char *executable; /* optional: a file to use for the object with its ID, or its name */
    const char *perf_map;   /* optional: used in place of the process's own */
};

struct location {
    struct mapped_object *object; /* lasts until the space is closed */
    uint64_t start, limit;        /* of the mapping */
    uint64_t bias, vaddr;
    bool is_code, has_offset; /* .bss has no offset */
    uint64_t offset;          /* in the object, which may be a member of a zip */
};

struct space *space_open(struct context *context, const struct space_request *request,
                         struct error *error);

/* An empty one, for the caller to feed. `name` is for messages. */
struct space *space_create(struct context *context, const char *name);

/* An empty one for another process of the model's source. They share their objects. */
struct space *space_create_beside(const struct space *model, unsigned pid);

/* NULL is allowed. */
void space_close(struct space *space);
void space_close_pointee(struct space **space);

#define AUTO_SPACE CLEANUP(space_close_pointee)

/* Feeding */

struct stack_list;
struct stop_request;

/* As stacks_read(), for a source whose stacks are walked in a way of its own. */
typedef bool stack_reader(void *state, struct stack_list *stacks,
                          const struct stop_request *request, size_t most_frames,
                          struct error *error);

/* What a caller can supply on demand. Each function is optional. */
struct space_source {
    void *state;

    /* Reads all of it or fails. */
    bool (*read)(void *state, uint64_t address, void *bytes, size_t size);

    /* Nothing is mapped at the address. It may add what is there. */
    void (*feed)(void *state, struct space *space, uint64_t address);

    /* The space is being closed. */
    void (*close)(void *state);

    stack_reader *read_stacks;

    /* For an object whose sections are placed one by one. False for one that is not loaded. */
    bool (*find_address)(void *state, const struct mapped_object *object, uint64_t vaddr,
                         uint64_t *address);
};

void space_set_source(struct space *space, struct space_source source);

/* Gives a fed space a space_process_header(): that of a 64-bit, little-endian machine. */
void space_set_machine(struct space *space, uint16_t machine);

const struct space_source *space_source_of(const struct space *space);

/* What the source knows of when and where its code ran, for the caller to fill in. */
struct witness *space_witness(struct space *space);

/* See struct space_request. The path is borrowed. */
void space_set_executable(struct space *space, const char *path);

/* As mmap does, it replaces what it overlaps. */
void space_add_mapping(struct space *space, struct mapping mapping);

/* The same, for a module whose bias (address - vaddr) is known. The space takes a hold on it. */
struct mapped_object *space_add_module(struct space *space, uint64_t start, uint64_t limit,
                                       const char *name, struct module *module, uint64_t bias);

/* As munmap does. */
void space_remove_mappings(struct space *space, uint64_t start, uint64_t limit);

/* Gives the ID to the mappings of this path that have none, in all spaces beside this one too.
 * NULL takes it back. */
void space_add_build_id(struct space *space, struct text path, const char *build_id);

/* Replaces all its mappings with those of `from`, as fork does. */
void space_copy_mappings(struct space *space, const struct space *from);

/* Takes over a copy of some memory, which is then read in place of the process's own. */
void space_add_memory(struct space *space, uint64_t address, struct buffer *bytes);

/* Asking */

/* Reads only headers. On failure, `location->object` is still set if it is known. */
bool space_locate(struct space *space, uint64_t address, struct location *location,
                  struct error *error);

/* The space holds it, for as long as it is open. The only flag is OPEN_NO_WAIT. */
struct module *space_open_module(struct space *space, struct mapped_object *object, unsigned flags,
                                 struct error *error);

static inline struct module *space_module(struct space *space, struct mapped_object *object,
                                          struct error *error)
{
    return space_open_module(space, object, 0, error);
}

/* Reads all of it or fails. */
bool space_read(struct space *space, uint64_t address, void *bytes, size_t size);

/* Some of the dumped or copied memory from this address on, in place. It may be empty. */
struct span space_memory_from(struct space *space, uint64_t address);

/* True when the address lies on the stack that the kernel or the C library gave some thread. */
bool space_is_thread_stack(struct space *space, uint64_t address);

/* Why there is none at this address, and what would have kept it. */
void space_explain_unreadable(struct space *space, uint64_t address, struct error *error);

/* NULL when nothing is mapped there. It lasts until the mappings change. */
const struct mapping *space_mapping_at(const struct space *space, uint64_t address);

const struct mapping_table *space_mappings(const struct space *space);

/* The end of the highest mapping. */
uint64_t space_limit(const struct space *space);

/* It changes with the mappings, and no other space of the context ever has the same. */
uint64_t space_generation(const struct space *space);

/* Gives the class, byte order and machine of a core, or of a process that was stopped. */
const struct elf_file *space_process_header(const struct space *space);

/* The faulting one first. A maps file has none, nor has a process that was not stopped. */
const struct thread_list *space_threads(const struct space *space);

/*
 * Visits each mapping that is part of an ELF object, by address; the numbers are its start's.
 * For code that cannot be placed, `error` says why; otherwise it is NULL.
 */
typedef void mapping_visitor(void *context, const struct location *location,
                             const struct error *error);
void space_visit(struct space *space, mapping_visitor *visit, void *context);

/* The core or the running process behind it, or NULL. */
const struct core *space_core(const struct space *space);
const struct live_process *space_live(const struct space *space);

/* Replaces the list with the space's threads. A live process's are as they are now, without
 * registers. */
void space_list_threads(const struct space *space, struct thread_list *threads);

/*
 * A live one reads its mappings again if that is due, or after a miss, if time allows. True when it
 * did. Locating an address does so by itself.
 */
bool space_follow(struct space *space, bool after_miss);

/* Makes a live one follow its process again, after a stop. */
void space_drop_snapshot(struct space *space);
