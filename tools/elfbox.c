/* All the commands in one executable, chosen by its own name or by its first argument. */
#include <stdlib.h>

#include "base/path.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "commands.h"

static const struct applet {
    const char *name;
    command_main *main;
    const char *summary;
} applets[] = {
    {"elf-buildid", elf_buildid_main, "print build IDs, and find debug files"},
    {"elf-base", elf_base_main, "translate addresses, vaddrs and file offsets"},
    {"elf-plt", elf_plt_main, "name the stubs through which a file calls others"},
    {"elf-sym", elf_sym_main, "turn addresses into functions and source lines"},
    {"kaddr", kaddr_main, "the same for the kernel, its modules and its logs"},
    {"elf-stack", elf_stack_main, "print the stacks of a core dump or a process"},
    {"elf-prof", elf_prof_main, "turn perf.data into a flame graph"},
    {"elf-verify", elf_verify_main, "prove that a package can be debugged"},
    {"elf-cache", elf_cache_main, "fill, list and empty the index cache"},
};

static const struct applet *find_applet(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(applets); i++) {
        if (strcmp(applets[i].name, name) == 0)
            return &applets[i];
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const char *name = argc > 0 ? path_name(argv[0]) : "";
    const struct applet *applet = find_applet(name);
    command_main *stand_in = stand_in_named(name);

    if (applet)
        return applet->main(argc, argv);
    if (stand_in)
        return stand_in(argc, argv);

    applet = argc > 1 ? find_applet(argv[1]) : NULL;
    if (applet)
        return applet->main(argc - 1, argv + 1);

    stand_in = argc > 1 && !strchr(argv[1], '/') ? stand_in_named(argv[1]) : NULL;
    if (stand_in)
        return stand_in(argc - 1, argv + 1);

    static struct buffer summary;

    buffer_add_string(&summary,
                      "Turn addresses into names, and prove that a binary can be debugged.\n");
    buffer_add_string(&summary, "\nCommands:\n");
    for (size_t i = 0; i < COUNT_OF(applets); i++)
        help_add_entry(&summary, applets[i].name, applets[i].summary);
    summary.size--;

    const struct command command = {
        .name = "elfbox",
        .summary = buffer_string(&summary),
        .usage = (const char *const[]){"COMMAND [ARGUMENT...]", NULL},
        .options = (const struct option_spec *const[]){NULL},
    };
    struct operands operands = command_start(&command, MIN_OF(argc, 2), argv);

    if (operands.count)
        cli_usage_error("%s: no such command", operands.items[0]);
    cli_usage_error("no command given");
}
