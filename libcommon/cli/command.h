/* The start and the end of every command. */
#pragma once

#include "cli/options.h"
#include "cli/table.h"
#include "context/context.h"

struct command_example {
    const char *purpose;
    const char *line; /* whole, with the command's name */
};

struct command {
    const char *name;
    const char *summary;
    const char *const *usage;                 /* what may follow the name; ends with NULL */
    const struct option_spec *const *options; /* tables; ends with NULL */
    const struct column *columns;             /* or NULL */
    const char *manual; /* the man page, when it is not named as the command */

    /* The commonest first; ends with {0}. --help leads with them, and the short usage shows two. */
    const struct command_example *examples;

    bool runs_without_arguments; /* otherwise, on a terminal, it then shows the short usage */
    bool is_stand_in;            /* it takes its command line as another program does */
};

/* The command's own. Tables of options write into its settings. */
extern struct context command_context;

/* -j, for a command that works in parallel. */
extern const struct option_spec jobs_option[];

/* Parses the options, adding -v, --help and --version, and returns the operands. */
struct operands command_start(const struct command *command, int argc, char **argv);

/* Prints the summary and two examples on standard error, and ends the process. */
_Noreturn void command_show_short_usage(const struct command *command);

/* Writes what is left, and returns the exit status. */
int command_finish(void);
