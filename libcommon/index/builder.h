/*
 * Builds indexes of one binary: the whole, or for a first visit, an outline and single units.
 * It owns the binary's files, and keeps them mapped until it is destroyed.
 */
#pragma once

#include "debuginfo/source.h"
#include "index/index.h"
#include "index/writer.h"

/* One thread's space for reading a unit and packing it. */
struct builder_worker {
    struct unit unit;
    struct buffer block;
};

struct builder {
    struct search search;
    struct object_files files;
    struct source_survey survey;
    struct error damage; /* the first fault in the debug information; empty when there is none */
    size_t damaged_unit; /* a fault in an earlier unit takes its place */

    struct symbol_set symbols;
    struct unit_source *source;
    bool source_tried;
    struct writer writer;
    struct index_header first_header; /* as it was before any unit */
    size_t first_size;

    bool *is_due; /* for the whole: see struct unit_pass */
    struct builder_worker *workers;
    unsigned worker_count;

    /* Lets one thread make the key and the whole, in silence, while another builds single units. */
    bool is_shared;
};

/*
 * Takes over `binary`, even on failure, and finds its debug files. `location` is where the binary
 * is known to be. What the search borrows must outlive the builder.
 */
struct builder *builder_create(struct search search, struct elf_file *binary, const char *location,
                               struct error *error);
void builder_destroy(struct builder *builder);

/* The errors of all these name the file. Faulty debug information is no error: see `damage`. */

/* The symbols, and which unit owns each vaddr. A lookup in it names the unit that it lacks. */
struct index *builder_index_outline(struct builder *builder, struct error *error);

/* One unit's lines and inline frames, as if it owned every vaddr, and its own damage. */
struct index *builder_index_unit(struct builder *builder, size_t number, struct error *damage,
                                 struct error *error);

/* All of it, as the cache stores it. After this the builder can build nothing more. */
struct index *builder_index_whole(struct builder *builder, struct hash128 key, struct error *error);

/* Opens the source, if there is one, and checks that the files have stayed as they were. */
bool builder_open_units(struct builder *builder, struct error *error);

struct unit_pass {
    struct builder *builder;
    const char *activity;
    bool wants_sites;

    /* By unit number plus one. It starts as NULL, lets a cancelled pass go on, and is the caller's.
     */
    bool **is_due;

    void (*use)(void *context, size_t number, struct builder_worker *worker);
    void *context;
};

/* Reads each unit that owns code, on all cores. */
bool builder_read_units(struct unit_pass *pass, struct error *error);

/* A hash of everything that shapes an answer. It does not depend on which units are built. */
bool builder_key(struct builder *builder, struct hash128 *key, struct error *error);
