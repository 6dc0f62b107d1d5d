/*
 * A command's inputs: its operands, or with none, or for "-", the lines of standard input. Lines
 * come trimmed and without comments. Standard output is flushed before any wait for more.
 */
#pragma once

#include "base/line_reader.h"
#include "cli/options.h"

enum input_flags {
    INPUT_PATHS = 1 << 0,       /* a # starts a comment only at the start of a line */
    INPUT_KEEP_BLANKS = 1 << 1, /* a blank line is an item, of size 0 */
};

struct input_item {
    struct text text; /* borrowed until the next item */
    size_t line;      /* its line of standard input, or 0 for an operand */
    bool overlong;    /* only its start is here: reject it with input_reject() */
};

struct input {
    struct operands operands;
    unsigned flags;
    bool reading;
    struct line_reader reader;

    /* For a tool that holds answers back: called before a wait, ahead of the flush. */
    void (*drain)(void *context);
    void *context;
};

/* -0, for a command that reads paths. */
extern const struct option_spec input_null_option[];

/* With no operand and a terminal on standard input, prints a hint and ends the process. */
void input_init(struct input *input, struct operands operands, unsigned flags);
void input_deinit(struct input *input);

/* A failed read is fatal. */
bool input_next(struct input *input, struct input_item *item);

/* Takes the next item only if it is plainly an address, in a fraction of the time. */
static inline bool input_take_address(struct input *input, uint64_t *address)
{
    return input->reading && line_reader_take_hex(&input->reader, address);
}

/* Words the error "line 3: 'text': cause", and returns false. */
bool input_reject(const struct input_item *item, const char *cause, struct error *error);

bool input_parse_address(const struct input_item *item, uint64_t *address, struct error *error);

/*
 * The item as a string that the caller frees, or NULL when it cannot be a path. A line of
 * elf-buildid's output stands for its path.
 */
char *input_copy_path(const struct input_item *item, struct error *error);

/* Splits a line of elf-buildid's output. The ID is "??" for a file that has none. */
bool input_split_build_id(const struct input_item *item, struct text *build_id, struct text *path);

/* For a mode that reads standard input only when asked: warns if something was piped in. */
void input_warn_if_piped(const char *advice);

/* Opens a log for a filter ("-" is standard input), with the same flushing. Failure is fatal. */
void input_open_log(struct line_reader *reader, const char *path);
