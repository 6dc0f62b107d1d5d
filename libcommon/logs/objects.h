/*
 * Finds the files that a frame may be in, by its build ID, its path or its name. The file of -e
 * comes first, then the address space, and then locate/judge.h. The frames are checked against it
 * later.
 */
#pragma once

#include "base/map.h"
#include "logs/frame.h"
#include "space/space.h"

#define LOG_MOST_CANDIDATES 16
#define LOG_MOST_REASONS 16

struct log_object {
    struct module *module;
    const struct elf_layout *layout;
    uint64_t first_page, limit;      /* of all its segments */
    uint64_t code_start, code_limit; /* of those that hold code */
    uint64_t offset_in_zip;          /* or 0 */
    bool is_program;                 /* and no library */
    bool is_kernel;

    struct module *stripped; /* what has the code, where `module` is a debug file; or NULL */
    bool has_sought_stripped, reported_name_only, reported_no_lines;
    struct symbol_matches found;     /* see logs/symbol_names.h */
    char *reasons[LOG_MOST_REASONS]; /* each mismatch, as it was first worded */
};

struct log_candidates {
    struct log_object *items[LOG_MOST_CANDIDATES];
    size_t count;
    char *failure;     /* why there are none */
    bool is_zip;       /* so the frame's file offset chooses the member */
    bool is_proven;    /* by a build ID, or by the process itself */
    bool may_be_newer; /* the log's file was deleted, most often by an upgrade */
    bool by_name_only; /* found in the working folder or the system's, by a bare name */
};

/* Set the first three, which are borrowed, and zero the rest. */
struct log_objects {
    struct context *context;
    struct space *space;     /* or NULL */
    struct module *file;     /* -e, or NULL */
    uint64_t log_written_ns; /* or 0, as for a pipe */

    struct {
        struct log_object **items;
        size_t count, capacity;
    } open;
    struct number_map by_module; /* a position in `open`, plus one */

    /* A memo of searches, which lasts until the context is refreshed. */
    unsigned epoch;
    struct {
        struct log_candidates **items;
        size_t count, capacity;
    } found;
    struct text_map by_name;
    struct buffer key;
};

/* It may be used again afterwards. */
void log_objects_deinit(struct log_objects *objects);

/* Frees the candidates if the memo is stale or large. False when it closed the objects too. */
bool log_objects_trim(struct log_objects *objects);

struct log_object *log_object_of(struct log_objects *objects, struct module *module);

/* For a frame that names an object, or a build ID. */
const struct log_candidates *log_objects_named(struct log_objects *objects,
                                               const struct log_frame *frame);

/* For one that has only a symbol: the file of -e, or those of the address space, that have it. */
const struct log_candidates *log_objects_defining(struct log_objects *objects, struct text symbol);

/* The run-time file, or NULL. */
const struct elf_file *log_object_code(const struct log_object *object);
