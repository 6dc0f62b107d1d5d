/* The start and the end of every command. */
#pragma once

#include "cli/options.h"
#include "cli/table.h"
#include "context/context.h"

struct command {
    const char *name;
    const char *summary;
    const char *const *usage;                 /* what may follow the name; ends with NULL */
    const struct option_spec *const *options; /* tables; ends with NULL */
    const struct column *columns;             /* or NULL */
    const char *manual; /* the man page, when it is not named as the command */
};

/* The command's own. Tables of options write into its settings. */
extern struct context command_context;

/* -j, for a command that works in parallel. */
extern const struct option_spec jobs_option[];

/* Parses the options, adding -v, --help and --version, and returns the operands. */
struct operands command_start(const struct command *command, int argc, char **argv);

/* Writes what is left, and returns the exit status. */
int command_finish(void);
