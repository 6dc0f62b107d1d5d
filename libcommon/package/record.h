/*
 * A record: a binary's build ID and where its symbols and PLT stubs lie. elf-verify(1) gives the
 * text form, which every later release must read. A record owns its names. All zero is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/line_reader.h"
#include "elf/elf_file.h"
#include "package/findings.h"

#define RECORD_NO_OFFSET UINT64_MAX

struct record_entry {
    const char *key; /* "symbol" or "plt", a TAB, and the name as it is written */
    uint64_t vaddr, offset, size;
    bool is_function; /* known only from a file */
};

struct record {
    bool has_build_id_line;
    char *build_id;   /* or NULL */
    bool is_stripped; /* made from a file with no symbol table, so it has only the exports */

    struct record_entry *items;
    size_t count, capacity;
    struct arena keys;
};

enum record_purpose {
    RECORD_TO_WRITE,
    RECORD_TO_CHECK, /* an IFUNC's stub under each alias: another release may have chosen any */
};

/* These fill an empty record. Release it even after a failure. `debug` may be NULL. */
bool record_of_file(struct record *record, const struct elf_file *elf, const struct elf_file *debug,
                    enum record_purpose purpose, struct error *error);
bool record_read(struct record *record, struct line_reader *reader, struct error *error);
bool record_load(struct record *record, const char *path, struct error *error);
void record_deinit(struct record *record);

/* Appends the text form, whose lines are in byte order. */
void record_write(const struct record *record, struct buffer *out);

/* One entry's line of that, for the caller to free, and an offset as it is written there. */
char *record_line_of(const struct record_entry *entry);
void record_add_offset(struct buffer *out, uint64_t offset);

/* Adds a finding for each line of `known` that is not true of `actual`. */
void record_compare(const struct record *known, const struct record *actual,
                    struct findings *findings);
