/*
 * An address space: a live process, a saved maps file or a core. It leads from a run-time address
 * to an object and a vaddr. Objects are opened on first need.
 *
 * A live one follows its process: it reads the mappings again after input was waited for, and when
 * an address is not found. It serves one thread.
 */
#pragma once

#include "process/mapping.h"
#include "process/object.h"
#include "process/registry.h"

/* Set one of the first three. The strings are borrowed. */
struct space_request {
    unsigned pid;
    const char *maps, *core;
    const char *executable; /* optional: a file to use for the object with its ID, or its name */
};

struct location {
    struct mapped_object *object; /* lasts until the space is closed; NULL for JIT code */
    uint64_t start, limit;        /* of the mapping */
    uint64_t bias, vaddr;
    bool is_code, has_offset; /* .bss has no offset */
    uint64_t offset;          /* in the object, which may be a member of a zip */
};

struct space;

/* The registry is borrowed, and its options say where files are. */
struct space *space_open(const struct space_request *request, struct registry *registry,
                         struct error *error);

/* NULL is allowed. */
void space_close(struct space *space);
void space_close_pointee(struct space **space);
#define AUTO_SPACE CLEANUP(space_close_pointee)

/* Reads only headers. On failure, `location->object` is still set if it is known. */
bool space_locate(struct space *space, uint64_t address, struct location *location,
                  struct error *error);

/* Borrowed from the registry, on its terms. */
struct index *space_index(struct space *space, struct mapped_object *object, struct error *error);

/* What the process's perf map calls the code here. The name is borrowed until the next call. */
bool space_jit_symbol(struct space *space, uint64_t address, struct index_symbol *symbol);
const char *space_jit_path(const struct space *space);

/*
 * Visits each mapping that is part of an ELF object, by address; the numbers are its start's.
 * For code that cannot be placed, `error` says why; otherwise it is NULL.
 */
typedef void mapping_visitor(void *context, const struct location *location,
                             const struct error *error);
void space_visit(struct space *space, mapping_visitor *visit, void *context);

/* The core behind it, or NULL. */
const struct core *space_core(const struct space *space);
