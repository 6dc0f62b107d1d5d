#include "cli/command.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/background.h"
#include "cli/messages.h"
#include "cli/output.h"

#define MOST_TABLES 16
#define SHORT_USAGE_EXAMPLES 2

struct context command_context;

static bool help_wanted, version_wanted;

const struct option_spec jobs_option[] = {
    {"jobs", 'j', "N", "use N threads (default: one a processor)",
     .count = &command_context.runtime.jobs},
    {0},
};

static const struct option_spec general_options[] = {
    {"verbose", 'v', NULL, "say where each file was looked for, and which was used",
     .flag = &messages_show_notes},
    {"help", 'h', NULL, "show this help", .flag = &help_wanted},
    {"version", 'V', NULL, "show the version", .flag = &version_wanted},
    {0},
};

static void add_introduction(struct buffer *out, const struct command *command,
                             size_t most_examples)
{
    const struct command_example *examples = command->examples;

    buffer_format(out, "%s\n%s", command->summary, examples ? "\nExamples:\n" : "");
    for (size_t i = 0; examples && examples[i].line && i < most_examples; i++)
        buffer_format(out, "  # %s\n  %s\n", examples[i].purpose, examples[i].line);
}

void command_show_short_usage(const struct command *command)
{
    static struct buffer usage;

    add_introduction(&usage, command, SHORT_USAGE_EXAMPLES);
    fprintf(stderr, "%s\nSee '%s --help'.\n", buffer_string(&usage), command->name);
    exit(STATUS_UNUSABLE);
}

static void print_help(const struct command *command, const struct option_spec *const *tables)
{
    struct buffer *out = output_buffer();

    add_introduction(out, command, SIZE_MAX);
    buffer_add_string(out, "\nUsage:\n");
    for (const char *const *usage = command->usage; *usage; usage++)
        buffer_format(out, "  %s %s\n", command->name, *usage);

    buffer_add_string(out, "\nOptions:\n");
    options_describe(tables, out);

    if (command->columns)
        buffer_add_string(out, "\nColumns:\n");
    for (const struct column *column = command->columns; column && column->name; column++)
        help_add_entry(out, column->name, column->help);

    buffer_format(out, "\nSee %s(1).\n", command->manual ? command->manual : command->name);
}

struct operands command_start(const struct command *command, int argc, char **argv)
{
    const struct option_spec *tables[MOST_TABLES] = {0};
    size_t count = 0;

    messages_start(command->name);

    /* Past `ulimit -f`, a write to the cache should fail like any other, not kill us. */
    signal(SIGXFSZ, SIG_IGN);

    for (; command->options[count] && count < MOST_TABLES - 2; count++)
        tables[count] = command->options[count];
    tables[count] = general_options;

    if (argc <= 1 && command->examples && !command->runs_without_arguments && isatty(STDIN_FILENO))
        command_show_short_usage(command);

    struct operands operands = options_parse(tables, argc, argv, command->is_stand_in);

    if (help_wanted)
        print_help(command, tables);
    else if (version_wanted)
        buffer_format(output_buffer(), "%s (elfbox) %s\n", command->name, ELFBOX_VERSION);
    if (help_wanted || version_wanted)
        exit(command_finish());
    return operands;
}

int command_finish(void)
{
    output_close();
    background_wait_for_all();
    return messages_finish();
}
