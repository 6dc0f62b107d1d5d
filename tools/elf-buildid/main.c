/* elf-buildid: prints what identifies ELF files, and finds their debug files. */
#include "cli/command.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "commands.h"
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "dump/dump.h"
#include "elf-buildid/identity.h"
#include "elf-buildid/kernel.h"
#include "elf-buildid/modes.h"

static struct {
    bool recursive, find_debug, find_executable, find_source, kernel;
} settings;

static const struct option_spec options[] = {
    {"exe", 'e', "FILE", "the same as FILE as an operand", .action = option_as_operand},
    {"recursive", 'r', NULL, "read every ELF file below each directory",
     .flag = &settings.recursive},
    {"kernel", 0, NULL, "the running kernel and its modules, or those under --root",
     .flag = &settings.kernel},
    {"find-debug", 0, NULL, "print the verified debug file's path, fetching it if need be",
     .flag = &settings.find_debug},
    {"find-executable", 0, NULL, "print the verified binary's path, fetching it if need be",
     .flag = &settings.find_executable},
    {"find-source", 0, NULL,
     "print the path of each source file of one build, fetching it if need be",
     .flag = &settings.find_source},
    {0},
};

static const struct command command = {
    .name = "elf-buildid",
    .summary = "Print build IDs, and find debug files.",
    .examples =
        (const struct command_example[]){
            {"The build ID of a file", "elf-buildid /usr/bin/ls"},
            {"The debug file of everything that a core dump had loaded",
             "elf-buildid --core core | elf-buildid --find-debug"},
            {"Every ELF file below a folder", "elf-buildid -r build"},
            {0},
        },
    .usage =
        (const char *const[]){"FILE...", "-r DIR...", "-p PID | --maps FILE | --core FILE",
                              "--kernel", "--find-debug FILE|ID...", "--find-executable FILE|ID...",
                              "--find-source FILE|ID PATH...", NULL},
    .options = (const struct option_spec *const[]){options, space_options, search_options,
                                                   cache_options, table_options, table_zero_option,
                                                   input_null_option, jobs_option, NULL},
    .columns = identity_columns,
};

int elf_buildid_main(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);
    bool in_space = space_is_named();

    if (in_space + settings.recursive + settings.find_debug + settings.find_executable +
            settings.find_source + settings.kernel >
        1)
        cli_usage_error("give only one of -r, -p, --maps, --core, --kernel, --find-debug, "
                        "--find-executable and --find-source");
    if ((settings.kernel || in_space) && operands.count)
        cli_usage_error("-p, --maps, --core and --kernel take no operands");

    if (named_core() && dump_recognise(named_core()))
        identify_dump(named_core());
    else if (in_space)
        identify_mapped_objects();
    else if (settings.kernel)
        identify_kernel();
    else if (settings.find_debug || settings.find_executable)
        find_files(operands, settings.find_executable);
    else if (settings.find_source)
        find_source_files(operands);
    else
        identify_files(operands, settings.recursive);

    return command_finish();
}
