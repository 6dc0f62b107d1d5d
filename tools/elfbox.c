/* All the commands in one executable, chosen by its own name or by its first argument. */
#include <stdlib.h>

#include "base/path.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/suggest.h"
#include "commands.h"

static const struct applet {
    const char *name;
    command_main *main;
    const char *summary;
} applets[] = {
    {"elf-buildid", elf_buildid_main, "print build IDs, and find the files that match"},
    {"elf-base", elf_base_main, "translate addresses, vaddrs and file offsets"},
    {"elf-plt", elf_plt_main, "name the stubs through which a file calls others"},
    {"elf-sym", elf_sym_main, "turn addresses into functions and source lines"},
    {"kaddr", kaddr_main, "the same for the kernel, its modules and its logs"},
    {"elf-stack", elf_stack_main, "say why a program crashed or hangs, with its stacks"},
    {"elf-prof", elf_prof_main, "turn perf.data into a flame graph"},
    {"elf-verify", elf_verify_main, "prove that a package can be debugged"},
    {"elf-cache", elf_cache_main, "add packages, and manage the cache of indexes"},
};

static const struct applet *find_applet(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(applets); i++) {
        if (strcmp(applets[i].name, name) == 0)
            return &applets[i];
    }
    return NULL;
}

/* As a first argument, a command may go without its "elf-". */
static command_main *find_command(const char *word)
{
    AUTO_FREE char *prefixed = must_format("elf-%s", word);
    const struct applet *applet = find_applet(word) ? find_applet(word) : find_applet(prefixed);

    if (applet)
        return applet->main;
    return strchr(word, '/') ? NULL : stand_in_named(word);
}

static _Noreturn void reject_command(const char *word)
{
    struct suggestion suggestion = {text_of(word)};

    text_take_prefix(&suggestion.typed, "elf-");
    for (size_t i = 0; i < COUNT_OF(applets); i++) {
        struct text name = text_of(applets[i].name);

        text_take_prefix(&name, "elf-");
        suggestion_offer(&suggestion, name.data);
    }
    cli_usage_error("%s: no such command%s", word, suggestion_text(&suggestion, ""));
}

static int run_elfbox(int argc, char **argv)
{
    static struct buffer summary;
    static bool list_wanted;
    static const struct option_spec options[] = {
        {"list", 0, NULL, "print the commands, one a line", .flag = &list_wanted},
        {0},
    };

    buffer_add_string(&summary,
                      "Turn addresses, cores and profiles into named stacks.\n\nCommands:\n");
    for (size_t i = 0; i < COUNT_OF(applets); i++)
        help_add_entry(&summary, applets[i].name, applets[i].summary);
    summary.size--;

    const struct command command = {
        .name = "elfbox",
        .summary = buffer_string(&summary),
        .examples =
            (const struct command_example[]){
                {"Say why a program died; a command may go without its \"elf-\"",
                 "elfbox stack core"},
                {"Show the help of one command", "elfbox help sym"},
                {0},
            },
        .usage = (const char *const[]){"COMMAND [ARGUMENT...]", "help [COMMAND]", "--list", NULL},
        .options = (const struct option_spec *const[]){options, NULL},
    };

    /* What follows a mistyped command are that command's options. */
    bool has_command = argc > 1 && argv[1][0] != '-';
    struct operands operands = command_start(&command, has_command ? 2 : argc, argv);

    if (operands.count && find_command(operands.items[0]))
        cli_usage_error("%s: give the command before its options", operands.items[0]);
    if (operands.count)
        reject_command(operands.items[0]);
    if (!list_wanted)
        command_show_short_usage(&command);

    for (size_t i = 0; i < COUNT_OF(applets); i++)
        buffer_format(output_buffer(), "%s\n", applets[i].name);
    return command_finish();
}

int main(int argc, char **argv)
{
    static char help_option[] = "--help";
    const char *name = argc > 0 ? path_name(argv[0]) : "";
    const struct applet *applet = find_applet(name);
    command_main *command = applet ? applet->main : stand_in_named(name);

    if (command)
        return command(argc, argv);

    /* "help COMMAND" is "COMMAND --help". */
    if (argc > 1 && strcmp(argv[1], "help") == 0) {
        argv[1] = argc > 2 ? argv[2] : help_option;
        if (argc > 2)
            argv[2] = help_option;
    }

    command = argc > 1 ? find_command(argv[1]) : NULL;
    return command ? command(argc - 1, argv + 1) : run_elfbox(argc, argv);
}
