/* What elf-stack prints, in each of its three forms. */
#pragma once

#include "common/stack_cells.h"

enum { COLUMN_THREAD = STACK_COLUMN_COUNT, COLUMN_NAME, COLUMN_DEPTH, COLUMN_COUNT };

struct report {
    struct space *space;
    unsigned pid; /* of a live process */
    struct stack_list stacks;
    char *abort_message; /* or NULL */
    struct table table;
    struct resolution resolution;
};

/* Names a frame into `resolution`. */
void report_symbolize(struct report *report, const struct stack_frame *frame);

/* "SIGSEGV", or for a signal with no name, its number. The caller frees it. */
char *signal_name(unsigned number);

/* For a person: what happened, then each stack. */
void print_heading(const struct report *report);
void print_text(struct report *report, const struct stack *stack);

/* For a script: an object for each thread, or with -o, a line for each frame. */
void print_json(struct report *report, const struct stack *stack);
void print_records(struct report *report, const struct stack *stack);
