/*
 * Joins a unit's line program with its scopes into the rows of a struct unit. A joiner is scratch
 * space for one thread. All zero is a new one.
 */
#pragma once

#include "debuginfo/line_program.h"
#include "debuginfo/scopes.h"

struct row_joiner {
    struct range_list ranges;
    struct step_list sequences;
    struct {
        uint32_t *items; /* from the line table's file numbers to the unit's */
        size_t count, capacity;
    } file_numbers;
    struct buffer path;
    bool path_too_long; /* so the last run left one out */

    const struct line_program *program;
    struct text directory;
    struct unit *unit;
};

void row_joiner_deinit(struct row_joiner *joiner);

/* `walker` has just run on `unit`. This adds the rows and files, and renumbers each call_file. */
void row_joiner_run(struct row_joiner *joiner, const struct line_program *program,
                    struct text compilation_directory, const struct scope_walker *walker,
                    struct unit *unit);
