/* elf-buildid: prints what identifies ELF files, and finds their debug files. */
#include "cli/command.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "commands.h"
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "elf-buildid/identity.h"
#include "elf-buildid/kernel.h"
#include "elf-buildid/modes.h"

static struct {
    bool recursive, find_debug, kernel;
} settings;

static const struct option_spec options[] = {
    {"recursive", 'r', NULL, "read every ELF file below each directory",
     .flag = &settings.recursive},
    {"kernel", 0, NULL, "the running kernel and its modules, or those under --root",
     .flag = &settings.kernel},
    {"find-debug", 0, NULL, "print the verified debug file's path, fetching it if need be",
     .flag = &settings.find_debug},
    {0},
};

static const struct command command = {
    .name = "elf-buildid",
    .summary = "Print build IDs, and find debug files.",
    .usage = (const char *const[]){"FILE...", "-r DIR...", "-p PID | --maps FILE | --core FILE",
                                   "--kernel", "--find-debug FILE|ID...", NULL},
    .options =
        (const struct option_spec *const[]){options, space_options, search_options, cache_options,
                                            table_options, input_null_option, jobs_option, NULL},
    .columns = identity_columns,
};

int elf_buildid_main(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);
    bool in_space = space_is_named();

    if (in_space + settings.recursive + settings.find_debug + settings.kernel > 1)
        cli_usage_error("give only one of -r, -p, --maps, --core, --kernel and --find-debug");
    if ((settings.kernel || in_space) && operands.count)
        cli_usage_error("-p, --maps, --core and --kernel take no operands");

    if (in_space)
        identify_mapped_objects();
    else if (settings.kernel)
        identify_kernel();
    else if (settings.find_debug)
        find_debug_files(operands);
    else
        identify_files(operands, settings.recursive);

    return command_finish();
}
