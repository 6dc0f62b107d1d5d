/* What elf-stack has read, and the ways in which it prints that. */
#pragma once

#include "common/stack_cells.h"
#include "elf-stack/frame_memo.h"
#include "inspect/survey.h"
#include "inspect/values.h"

enum {
    COLUMN_THREAD = STACK_COLUMN_COUNT,
    COLUMN_NAME,
    COLUMN_DEPTH,
    COLUMN_ARGUMENTS,
    COLUMN_LOCALS,
    COLUMN_COUNT
};

/* What the options and operands ask for. */
struct report_request {
    struct space_request source;
    struct survey_request survey;
    bool group, registers;
};

/* All zero is an empty one. */
struct report {
    struct space *space;
    struct survey survey;
    size_t most_frames;
    bool shows_registers;
    char *title; /* in place of the usual first line; or NULL */

    struct text_map reasons; /* why walks stopped: the first thread with each, plus one */
    struct table table;
    struct resolution resolution;
    struct frame_memo memo;

    struct tail_call_finder tail_calls;
    struct value_reader *values; /* made on first need */
    struct shown_values variables;
    struct buffer variables_json;
};

/* Opens the core or the process, and reads it. After a failure it still needs report_deinit(). */
bool report_read(struct report *report, const struct report_request *request, struct error *error);
void report_deinit(struct report *report);

/* Names a frame into `resolution`. */
void report_symbolize(struct report *report, const struct stack_frame *frame);

/* The same for a function that left by a tail call. Its line is unknown unless its jump is known.
 */
void report_symbolize_tail_call(struct report *report, const struct tail_frame *call);

/* The functions between the frame at `depth` and the one that it called. */
struct tail_chain report_tail_calls(struct report *report, const struct stack *stack, size_t depth);

/* The crash, if this is the stack of the thread that caused it. Otherwise NULL. */
const struct crash *report_crash_of(const struct report *report, const struct stack *stack);

/* For a person: what happened, then each thread's title and its stack. */
void print_heading(const struct report *report);
void print_title(const struct report *report, const struct stack *stack);
void print_text(struct report *report, const struct stack *stack);

#define STYLE_TITLE "1"
#define STYLE_ALARM "1;31"
#define STYLE_WARNING "33"

/* Prints a line in a terminal's style, which may be NULL. It escapes the line, and empties it. */
void print_line(struct buffer *line, const char *style);

/* For a script: an object for each thread, or with -o, a line for each frame. */
void print_json(struct report *report, const struct stack *stack);
void print_records(struct report *report, const struct stack *stack);

/* Appends "key":number and a comma. 0 is null. */
void add_json_number(struct buffer *out, const char *key, uint64_t number);

/* Closes an object whose keys each end in a comma, and adds its own. */
void end_json_object(struct buffer *out);
