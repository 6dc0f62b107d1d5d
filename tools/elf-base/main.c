/* elf-base: translates between run-time addresses, link-time addresses and file offsets. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/messages.h"
#include "commands.h"
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "elf-base/settings.h"

struct base_settings base_settings;

static const struct option_spec options[] = {
    {"exe", 'e', "FILE", "the ELF file that the inputs are in", .string = &base_settings.file},
    {"mapping", 'm', "MAPPING", "where it is mapped: 'START-LIMIT [PERMS] OFFSET'",
     .string = &base_settings.mapping},
    {"reloc-symbol", 0, "NAME", "the mapping is a kernel's, and starts at NAME (default: _stext)",
     .string = &base_settings.reloc_symbol},
    {"offset", 0, NULL, "the inputs are file offsets", .flag = &base_settings.offsets},
    {"section", 0, "NAME", "in an ET_REL file, vaddrs count from here (default: .text)",
     .string = &base_settings.section},
    {0},
};

static const struct command command = {
    .name = "elf-base",
    .summary = "Translate between run-time addresses, link-time addresses and file offsets.",
    .examples =
        (const struct command_example[]){
            {"Which file an address of a process is in, and where in that file",
             "elf-base -p 4711 0x55d0c0a01139"},
            {"The file offset of a link-time address, as a uprobe needs it",
             "elf-base ./app 0x401136"},
            {"Each mapped file of a core dump, with its load bias", "elf-base --core core"},
            {0},
        },
    .usage =
        (const char *const[]){
            "-e FILE -m 'START-LIMIT [PERMS] OFFSET' [ADDRESS...]",
            "-p PID | --maps FILE | --core FILE [ADDRESS...]",
            "[-e] FILE VADDR...",
            "[-e] FILE --offset OFFSET...",
            NULL,
        },
    .options = (const struct option_spec *const[]){options, space_options, search_options,
                                                   cache_options, table_options, NULL},
    .columns = base_columns,
};

int elf_base_main(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);
    const struct base_settings *settings = &base_settings;
    bool in_space = space_is_named();

    if (!in_space && !settings->file && operands.count && access(operands.items[0], F_OK) == 0) {
        base_settings.file = operands.items[0];
        operands = (struct operands){operands.items + 1, operands.count - 1};
    }

    if (!in_space && !settings->file)
        cli_usage_error("say where the addresses are, with -e FILE, -p PID, --maps or --core");
    if (in_space + (settings->mapping != NULL) + settings->offsets > 1)
        cli_usage_error("give only one of -m, --offset and an address space");
    if (settings->reloc_symbol && !settings->mapping)
        cli_usage_error("--reloc-symbol: needs -m");
    if (settings->section && (in_space || settings->offsets))
        cli_usage_error("--section: is for the vaddrs of -e FILE");

    if (operands.count == 0 && (in_space || settings->mapping))
        input_warn_if_piped("give - to translate the addresses in it");

    if (in_space)
        translate_in_space(operands);
    else if (settings->mapping)
        translate_in_mapping(operands);
    else
        translate_in_file(operands);

    return command_finish();
}
