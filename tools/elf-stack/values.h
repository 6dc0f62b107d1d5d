/* The values of variables, in each of elf-stack's forms. */
#pragma once

#include "elf-stack/report.h"

/* --args, --locals, --print, --frame and --string. */
extern const struct option_spec value_options[];

/* True after any of them: the stacks must then keep their registers. It ends on bad usage. */
bool values_are_wanted(void);

/* Answers --print and --string, which take the place of the stacks. False without them. */
bool print_asked_values(struct report *report);

/* What to add to a default list of columns: ",arguments", say. */
const char *value_columns(void);

/* Where the variables of one frame are wanted. The report's resolution must be of that frame. */
struct frame_values {
    struct report *report;
    const struct stack *stack;
    size_t depth;
};

/* In both of these, `shown` counts the frame's functions that are shown, from the innermost. */
void add_value_lines(struct buffer *out, const struct frame_values *frame, size_t shown);
table_frame_filler fill_value_cells; /* its context is a struct frame_values */
