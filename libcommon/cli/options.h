/*
 * Option tables. One table drives both parsing and --help, and the shell completions are generated
 * from --help. A table ends with an all-zero entry, and writes straight into the tool's settings.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"

/*
 * Exactly one of the targets is set. A second value replaces the first, with a warning. The values
 * of a `list` add up instead, as do those of an `action` whose help has the word "repeatable".
 */
struct option_spec {
    const char *name;
    char letter; /* or 0 */

    /* As help shows it. FILE, DIR, PID and one|two complete as such, and [X] is optional. */
    const char *argument;
    const char *help; /* NULL keeps the option out of --help */

    bool *flag;
    const char **string;      /* borrowed from argv */
    struct string_list *list; /* repeatable */
    unsigned *count;          /* a decimal number from 1; left at 0 when not given */
    void (*action)(const char *argument);
};

/* An action that makes the value one more operand, as in `elf-plt -e FILE`. */
void option_as_operand(const char *argument);

struct operands {
    char **items;
    size_t count;
};

/*
 * Parses argv against a NULL-terminated list of tables, and ends the process on bad usage. Where
 * two options share a name or a letter, the first has it. A stand-in gets no advice on its options.
 */
struct operands options_parse(const struct option_spec *const *tables, int argc, char **argv,
                              bool is_stand_in);

void options_describe(const struct option_spec *const *tables, struct buffer *out);

/* Appends "  term   description", wrapped to fit 80 columns. */
void help_add_entry(struct buffer *out, const char *term, const char *description);
