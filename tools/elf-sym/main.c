/* elf-sym: turns addresses into symbols, source lines and inline frames, and names into places. */
#include "cli/command.h"
#include "cli/messages.h"
#include "common/lookup_options.h"
#include "elf-sym/answer.h"
#include "elf-sym/settings.h"
#include "elf/build_id.h"
#include "index/by_id.h"

struct sym_settings sym_settings;

static const struct option_spec options[] = {
    {"exe", 'e', "FILE", "the ELF file that the inputs are in", .string = &sym_settings.file},
    {"build-id", 0, "ID", "find the file by its build ID; with -e, check it",
     .string = &sym_settings.build_id},
    {"offset", 0, NULL, "the inputs are file offsets", .flag = &sym_settings.offsets},
    {"section", 0, "NAME", "in an ET_REL file, vaddrs count from here (default: .text)",
     .string = &sym_settings.section},
    {"lookup", 0, NULL, "the inputs are names: print where each is", .flag = &sym_settings.lookup},
    {"list", 0, NULL, "print the merged symbol table", .flag = &sym_settings.list},
    {"return-addresses", 0, NULL, "look up each address less one",
     .flag = &sym_settings.return_addresses},
    {"stacks", 0, NULL, "a blank line ends a stack; all but its first address are return addresses",
     .flag = &sym_settings.stacks},
    {"symbols-only", 0, NULL, "read and fetch no DWARF, and give no frames",
     .flag = &lookup_settings.symbols_only},
    {0},
};

static const struct command command = {
    .name = "elf-sym",
    .summary = "Turn addresses into functions, source lines and inline frames.",
    .usage =
        (const char *const[]){
            "-e FILE VADDR...           also --build-id ID in place of -e",
            "-e FILE --offset OFFSET...",
            "-e FILE --lookup NAME...",
            "-e FILE --list",
            NULL,
        },
    .options = (const struct option_spec *const[]){options, frame_options, search_options,
                                                   cache_options, table_options, jobs_option, NULL},
    .columns = answer_columns,
};

struct index *open_named_object(void)
{
    AUTO_FREE char *build_id = build_id_parse(text_trim(text_of(sym_settings.build_id)));
    struct index_origin origin = {.path = sym_settings.file, .build_id = build_id};
    struct id_request request = {.build_id = build_id, .needs_offsets = sym_settings.offsets};
    struct error error;

    if (sym_settings.build_id && !build_id)
        cli_usage_error("--build-id: '%s' is not an even number of hex digits",
                        sym_settings.build_id);

    struct index *index = origin.path ? index_open(&origin, &lookup_settings, &error)
                                      : index_open_build_id(&request, &lookup_settings, &error);

    if (!index)
        cli_fatal(&error);
    return index;
}

int run_as_elf_sym(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);
    const struct sym_settings *settings = &sym_settings;

    if (!settings->file && !settings->build_id)
        cli_usage_error("say where the addresses are, with -e FILE");
    if (settings->offsets + settings->lookup + settings->list > 1)
        cli_usage_error("give only one of --offset, --lookup and --list");
    if (settings->list && operands.count)
        cli_usage_error("--list: takes no operands");

    if (settings->list)
        list_symbols();
    else if (settings->lookup)
        look_up_names(operands);
    else
        resolve_in_file(operands);

    return command_finish();
}
