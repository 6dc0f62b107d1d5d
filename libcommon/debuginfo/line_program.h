/*
 * Decodes one DWARF line program, versions 2 to 5. libdw would merge a unit's sequences, and then
 * the lines of discarded or folded code could not be told from those of live code.
 *
 * A struct line_program may be reused for one program after another. All zero is an empty one. Its
 * texts borrow from the sections.
 */
#pragma once

#include "base/buffer.h"
#include "debuginfo/sections.h"
#include "debuginfo/unit.h"

/* Holds from `address` to the next row's. Of several rows at one address, the last is kept. */
struct line_row {
    uint64_t address;
    uint32_t file, line, column, discriminator;
};

struct line_sequence {
    uint64_t start, end;
    size_t first_row, row_count;
    size_t first_statement, end_statement;
    uint32_t first_line, first_file; /* of the very first row, even if another replaced it */
};

struct line_file {
    struct text name;
    uint64_t directory;
    struct text contents; /* where the compiler embedded them */
};

struct line_file_list {
    struct line_file *items;
    size_t count, capacity;
};

struct line_options {
    bool files_only;     /* decode no rows */
    bool relative_paths; /* leave out the compilation directory */
    bool skip_line_zero; /* such a row repeats the one before it, with APPROXIMATE_LINE set */
};

struct line_program {
    struct line_options options; /* the caller's to set */

    unsigned version;
    uint64_t next_offset; /* where the following program starts */

    /* Both by the numbers that rows and entries use, in every version. */
    struct line_file_list directories, files;

    struct {
        struct line_row *items;
        size_t count, capacity;
    } rows, statements;    /* every row that begins a statement, even if another replaced it */
    bool keeps_statements; /* set by the caller; otherwise there are none */
    struct {
        struct line_sequence *items;
        size_t count, capacity;
    } sequences;
};

/* The error gives only a cause. */
bool line_program_read(struct line_program *program, const struct debug_sections *sections,
                       uint64_t offset, struct error *error);
void line_program_deinit(struct line_program *program);

/* Appends a file's whole path, joined as the compiler wrote it. False for an unknown file. */
bool line_program_add_path(const struct line_program *program, uint64_t file,
                           struct text compilation_directory, struct buffer *path);
