/* Joins a unit's line program with its scopes into the rows of a struct unit. */
#pragma once

#include "debuginfo/line_program.h"
#include "debuginfo/scopes.h"

/* Gives a unit the files of its line table. Set the first three, and zero the rest. */
struct unit_files {
    const struct line_program *program;
    struct text directory;
    struct unit *unit;
    bool path_too_long; /* so one was left out */

    uint32_t *numbers; /* by the table's: the unit's plus one, or 0 before the first use */
    struct text_map numbers_by_path;
    struct buffer path;
};

void unit_files_deinit(struct unit_files *files);

/* For unit_files_number(). Most files hold only types, so each is added on first use. */
uint32_t unit_files_add(struct unit_files *files, uint64_t file);

/* From the table's number for a file to the unit's, or 0. */
static inline uint32_t unit_files_number(struct unit_files *files, uint64_t file)
{
    if (file >= files->program->files.count)
        return 0;
    return files->numbers && files->numbers[file] ? files->numbers[file] - 1
                                                  : unit_files_add(files, file);
}

/* Changes each scope's call_file from what the scope walker left to the unit's number. */
void unit_files_renumber_calls(struct unit_files *files);

/* Fills in the sequence that each vaddr has its lines from: its position plus one. */
void rows_choose_sequences(const struct line_program *program, const struct scope_walker *walker,
                           struct step_list *chosen);

/* `walker` has just run on the unit. This adds the rows and files, and renumbers each call_file. */
void rows_join(const struct scope_walker *walker, struct unit_files *files);
