/* One record of elf-buildid: what identifies an ELF file. It owns its strings. */
#pragma once

#include "cli/table.h"
#include "elf/elf_file.h"

extern const struct column identity_columns[];

#define IDENTITY_KEYS "path,build_id,go_build_id,debuglink,altlink,package"

/* Any of the strings may be NULL. All zero is an empty one. */
struct identity {
    char *path, *build_id, *go_build_id, *debuglink, *altlink, *package;
    char *debug_path, *executable_path, *source_path;
    char *error; /* why it has no answer */
    bool truncated;
};

void identity_deinit(struct identity *identity);

/* Fills in all but the paths. Threads may call at once. */
void identity_read(struct identity *identity, const struct elf_file *elf);

void identity_set_error(struct identity *identity, const struct error *error);

/* Writes the record, and the message for its error. */
void identity_print(const struct table *table, const struct identity *identity);
