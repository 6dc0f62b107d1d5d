/*
 * Builds the index of one object: its symbols at once, and its units one by one or all together.
 * It owns the object's files, and keeps them mapped until it is destroyed.
 */
#pragma once

#include "debuginfo/source.h"
#include "index/writer.h"

struct builder {
    struct finder finder;
    struct object_files files;
    struct source_survey survey;
    size_t units_built;
    struct error damage; /* the first fault in the debug information; empty when there is none */

    struct symbol_set symbols;
    struct unit_source *source;
    bool source_tried;
    struct writer writer;
    struct index_header first_header; /* as it was before any unit */
    size_t first_size;

    struct builder_worker *workers;
    unsigned worker_count;
};

/*
 * Takes over `binary`, even on failure, and finds its debug files. `location` is where the binary
 * is known to be. The settings and `object_root` must outlive the builder.
 */
struct builder *builder_create(struct elf_file *binary, const char *location,
                               const struct search_settings *settings, const char *object_root,
                               bool symbols_only, struct error *error);
void builder_destroy(struct builder *builder);

/* The errors of all these name the file. Faulty debug information is no error: see `damage`. */

/* Finds out which unit owns each vaddr. After it the image can answer, or name a missing unit. */
bool builder_open_units(struct builder *builder, struct error *error);
bool builder_add_unit(struct builder *builder, size_t number, struct error *error);
bool builder_add_all_units(struct builder *builder, struct error *error);

/* A hash of everything that shapes an answer. It does not depend on which units are built. */
bool builder_key(struct builder *builder, struct hash128 *key, struct error *error);
