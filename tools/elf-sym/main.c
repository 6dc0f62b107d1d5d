/* elf-sym: turns addresses into symbols, source lines and inline frames, and names into places. */
#include "cli/command.h"
#include "cli/messages.h"
#include "common/log_options.h"
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "elf-sym/answer.h"
#include "elf-sym/filter.h"
#include "elf-sym/settings.h"
#include "elf/build_id.h"

struct sym_settings sym_settings;
static bool ignored_flag;

static const struct option_spec options[] = {
    {"exe", 'e', "FILE", "the ELF file that the inputs are in", .string = &sym_settings.file},
    {"build-id", 0, "ID", "find the file by its build ID; with -e, check it",
     .string = &sym_settings.build_id},
    {"offset", 0, NULL, "the inputs are file offsets", .flag = &sym_settings.offsets},
    {"section", 0, "NAME", "in an ET_REL file, vaddrs count from here (default: .text)",
     .string = &sym_settings.section},
    {"lookup", 0, NULL, "the inputs are names: print where each is", .flag = &sym_settings.lookup},
    {"sites", 0, NULL, "the inputs are functions, lines or probes: print every place where each is",
     .flag = &sym_settings.sites},
    {"list", 0, NULL, "print the merged symbol table", .flag = &sym_settings.list},
    {"frames", 0, NULL, "the inputs are lines of BUILD_ID OFFSET, or PATH OFFSET",
     .flag = &sym_settings.frames},
    {"vaddr", 0, NULL, "with --frames: the numbers are vaddrs, so a debug file alone will do",
     .flag = &sym_settings.vaddrs},
    {"pids", 0, NULL, "the inputs are lines of PID ADDRESS, for any number of processes",
     .flag = &sym_settings.pids},
    {"threads", 0, NULL, "with --core: print where each thread stood",
     .flag = &sym_settings.threads},
    {"filter", 0, NULL, "copy logs through, resolving the frames in them",
     .flag = &sym_settings.filter},
    {"return-addresses", 0, NULL, "look up each address less one",
     .flag = &sym_settings.return_addresses},
    {"stacks", 0, NULL, "a blank line ends a stack; all but its first address are return addresses",
     .flag = &sym_settings.stacks},

    /* addr2line's -a, -C, -f and -i ask for what is done anyway. */
    {"addresses", 'a', .flag = &ignored_flag},
    {"demangle", 'C', .flag = &ignored_flag},
    {"functions", 'f', .flag = &ignored_flag},
    {"inlines", 'i', .flag = &ignored_flag},
    {0},
};

static const struct command command = {
    .name = "elf-sym",
    .summary = "Turn addresses into functions, source lines and inline frames.",
    .examples =
        (const struct command_example[]){
            {"The function and source line at an address in a file", "elf-sym ./app 0x1139"},
            {"Add them to each frame of a crash log", "elf-sym --filter crash.log"},
            {"An address in a running process, chosen by PID or name",
             "elf-sym -p nginx 0x55d0c0a01139"},
            {"Where a function is", "elf-sym ./app main"},
            {0},
        },
    .usage =
        (const char *const[]){
            "FILE VADDR | NAME | NAME+OFFSET...",
            "FILE+0xVADDR...",
            "-e FILE VADDR...           also --build-id ID in place of -e",
            "-e FILE --offset OFFSET...",
            "-p PID | --maps FILE | --core FILE ADDRESS...",
            "--frames [--search DIR]... ['BUILD_ID OFFSET']...",
            "--frames --vaddr ['BUILD_ID VADDR']...",
            "--pids ['PID ADDRESS']...",
            "--core FILE --threads",
            "-e FILE --lookup NAME...",
            "-e FILE --sites FUNCTION | GLOB | FILE:LINE | usdt:PROVIDER:NAME...",
            "-e FILE --list",
            "--filter [LOG]...",
            NULL,
        },
    .options =
        (const struct option_spec *const[]){options, log_options, space_options, perf_map_option,
                                            frame_options, symbols_only_option, search_options,
                                            cache_options, table_options, jobs_option, NULL},
    .columns = answer_columns,
};

struct module *open_named_module(void)
{
    AUTO_FREE char *build_id = build_id_parse(text_trim(text_of(sym_settings.build_id)));
    struct module_origin origin = {.path = sym_settings.file, .build_id = build_id};
    struct error error;

    if (sym_settings.build_id && !build_id)
        cli_usage_error("--build-id: '%s' is not an even number of hex digits",
                        sym_settings.build_id);

    struct module *module = origin.path ? module_open(&command_context, &origin, &error)
                                        : module_open_build_id(&command_context, build_id,
                                                               sym_settings.offsets, &error);

    if (!module)
        cli_fatal(&error);
    return module;
}

static void check_usage(const struct sym_settings *settings, struct operands operands)
{
    bool in_space = space_is_named();
    bool in_file = settings->offsets || settings->lookup || settings->sites || settings->list ||
                   settings->section;
    int jobs = settings->offsets + settings->lookup + settings->sites + settings->list +
               settings->frames + settings->pids + settings->threads + settings->filter;

    if (jobs > 1)
        cli_usage_error("give only one of --offset, --lookup, --sites, --list, --frames, --pids, "
                        "--threads and --filter");
    if (settings->vaddrs && !settings->frames)
        cli_usage_error("--vaddr: goes with --frames");
    if (settings->pids && (in_space || settings->file || settings->build_id || settings->section))
        cli_usage_error("--pids: each input names its own process; --search DIR offers files");
    if ((settings->list || settings->threads) && operands.count)
        cli_usage_error("%s: takes no operands", settings->list ? "--list" : "--threads");
    if (given_perf_map && !settings->filter && !in_space)
        cli_usage_error("--perf-map: goes with -p, --maps, --core or --filter");
    if ((settings->stacks || settings->return_addresses) &&
        (settings->lookup || settings->sites || settings->list || settings->threads))
        cli_say("--stacks and --return-addresses: ignored, since this mode reads no addresses");
    if (settings->stacks && settings->filter)
        cli_say("--stacks: ignored, since --filter finds the stacks itself");
    if (settings->threads && !in_space)
        cli_usage_error("--threads: needs --core FILE");
    if (in_file && (in_space || settings->frames || settings->filter))
        cli_usage_error("--offset, --lookup, --sites, --list and --section are for -e FILE alone");
    if (settings->build_id && (in_space || settings->frames) && !settings->filter)
        cli_usage_error("--build-id: names one file, and here each input has its own");
    if (settings->frames && settings->file && !in_space)
        cli_usage_error("--frames: to offer it a file, give --search %s", settings->file);
    if (!settings->file && !settings->build_id && !in_space && !settings->frames &&
        !settings->pids && !settings->filter)
        cli_usage_error("say where the addresses are, with -e FILE, -p PID, --maps or --core");
}

int run_as_elf_sym(int argc, char **argv)
{
    drop_pretty_print_flags(argc, argv);

    struct operands operands = command_start(&command, argc, argv);
    const struct sym_settings *settings = &sym_settings;
    bool has_target = settings->file || settings->build_id || space_is_named() ||
                      settings->frames || settings->pids || settings->filter || settings->threads;
    bool has_file_operand = !has_target && take_file_operand(&operands);

    check_usage(settings, operands);

    if (settings->filter)
        filter_logs(operands);
    else if (settings->frames)
        resolve_frames(operands);
    else if (settings->pids)
        resolve_in_processes(operands);
    else if (settings->threads)
        resolve_threads();
    else if (space_is_named())
        resolve_in_space(operands);
    else if (settings->list)
        list_symbols();
    else if (settings->sites)
        find_sites(operands);
    else if (settings->lookup)
        look_up_names(operands, false);
    else if (has_file_operand && operands.count && !settings->offsets)
        resolve_operands(operands);
    else
        resolve_in_file(operands);

    context_deinit(&command_context);
    return command_finish();
}
