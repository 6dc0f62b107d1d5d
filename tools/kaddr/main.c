/* kaddr: kernel and module addresses, oops logs, and offsets in the kernel's structs. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/messages.h"
#include "commands.h"
#include "common/log_options.h"
#include "common/lookup_options.h"
#include "dump/dump.h"
#include "kaddr/records.h"
#include "kaddr/settings.h"
#include "kernel/snapshot.h"

struct kaddr_settings kaddr_settings = {.request.context = &command_context};

static bool decode_wanted, log_wanted, sites_wanted, slide_wanted, tpbase_wanted, offsets_wanted;
static const char *snapshot_directory;

static void set_slide(const char *argument)
{
    if (!text_parse_hex(text_trim(text_of(argument)), &kaddr_settings.request.slide))
        cli_usage_error("--slide: '%s' is not a hexadecimal number of up to 64 bits", argument);
    kaddr_settings.request.has_slide = true;
}

static void set_method(const char *argument)
{
    for (enum offset_method method = METHOD_BTF; method < METHOD_COUNT; method++) {
        if (strcmp(argument, offset_method_name(method)) == 0) {
            kaddr_settings.method = method;
            return;
        }
    }
    cli_usage_error("--method: '%s' is not btf, dwarf or code", argument);
}

static const struct option_spec options[] = {
    {"decode", 0, NULL, "copy a kernel log through, adding source lines", .flag = &decode_wanted},
    {"log", 0, NULL, "print a crash dump's log, adding source lines", .flag = &log_wanted},
    {"sites", 0, NULL, "the inputs are functions or lines: print every place where each is",
     .flag = &sites_wanted},
    {"kaslr", 0, NULL, "print the KASLR slide", .flag = &slide_wanted},
    {"tpbase", 0, NULL, "print the thread pointer's offset in task_struct", .flag = &tpbase_wanted},
    {"offsetof", 0, NULL, "the inputs are TYPE.MEMBER: print their offsets",
     .flag = &offsets_wanted},
    {"snapshot", 0, "DIR", "save the proc and sys files that --root DIR reads back",
     .string = &snapshot_directory},
    {"exe", 'e', "FILE", "the vmlinux or vmlinuz; alone, at its link addresses",
     .string = &kaddr_settings.request.image},
    {"dump", 0, "VMCORE", "use the kernel in this crash dump, not the running one",
     .string = &kaddr_settings.request.dump},
    {"kallsyms", 0, "FILE", "a saved /proc/kallsyms, or a System.map",
     .string = &kaddr_settings.request.kallsyms},
    {"slide", 0, "HEX", "the KASLR slide, as after \"Kernel Offset:\"", .action = set_slide},
    {"method", 0, "btf|dwarf|code", "take offsets from this alone", .action = set_method},
    {"return-addresses", 0, NULL, "look up each address less one",
     .flag = &kaddr_settings.return_addresses},
    {"full-paths", 0, NULL, "in a log, keep the build folder in source paths",
     .flag = &kaddr_settings.full_paths},
    {"disassemble", 0, NULL, "in a log, list the instructions below each Code: line",
     .flag = &kaddr_settings.disassemble},
    {0},
};

static const struct command command = {
    .name = "kaddr",
    .summary = "Turn kernel and module addresses into functions and source lines.",
    .examples =
        (const struct command_example[]){
            {"Add source lines to an oops", "dmesg | kaddr --decode"},
            {"The source line of one frame", "kaddr vmlinux vfs_read+0x9d"},
            {"The log in a crash dump", "kaddr --dump /var/crash/vmcore --log"},
            {"Every place where a function is, inlined copies too", "kaddr --sites fdget_pos"},
            {0},
        },
    .usage =
        (const char *const[]){
            "[VMLINUX] ADDRESS | NAME | 'NAME+0xOFF[/0xSIZE] [[MODULE]]'...",
            "--decode [VMLINUX] [LOG]",
            "--dump VMCORE --log",
            "--sites 'FUNCTION | GLOB | FILE:LINE [[MODULE]]'...",
            "--kaslr",
            "--tpbase [--method btf|dwarf|code]",
            "--offsetof TYPE.MEMBER...",
            "--snapshot DIR",
            NULL,
        },
    .options =
        (const struct option_spec *const[]){options, log_options, frame_options, search_options,
                                            cache_options, table_options, jobs_option, NULL},
    .columns = kaddr_columns,
};

static void check_usage(struct operands operands)
{
    const struct kernel_request *request = &kaddr_settings.request;
    bool takes_no_operands = log_wanted || slide_wanted || tpbase_wanted || snapshot_directory;

    if (decode_wanted + log_wanted + sites_wanted + slide_wanted + tpbase_wanted + offsets_wanted +
            !!snapshot_directory >
        1)
        cli_usage_error("give only one of --decode, --log, --sites, --kaslr, --tpbase, --offsetof "
                        "and --snapshot");
    if (log_wanted && !request->dump)
        cli_usage_error(
            "--log: needs --dump VMCORE; for the running kernel, use dmesg | kaddr --decode");
    if (request->dump && (request->kallsyms || request->has_slide))
        cli_usage_error("--dump: a dump has its own symbols and slide, so --kallsyms and --slide "
                        "do not go with it");
    if (operands.count > (size_t)decode_wanted && (takes_no_operands || decode_wanted))
        cli_usage_error("'%s': one operand too many", operands.items[decode_wanted]);
    if (request->dump && !takes_no_operands && !sites_wanted && !offsets_wanted &&
        operands.count == 0 && isatty(STDIN_FILENO))
        cli_usage_error("no input: for the dump's own log, run kaddr --log %s", request->dump);
    if (decode_wanted && operands.count == 0 && isatty(STDIN_FILENO))
        cli_usage_error("no input: give a log, or a pipe such as dmesg | kaddr --decode");

    if (kaddr_settings.disassemble && (!(decode_wanted || log_wanted) || table_wanted()))
        cli_usage_error(
            "--disassemble: goes with --decode or --log, and adds to the log's own text");
    if (kaddr_settings.method && !tpbase_wanted && !offsets_wanted)
        cli_usage_error("--method: goes with --tpbase or --offsetof");
    if (kaddr_settings.method == METHOD_CODE && offsets_wanted)
        cli_usage_error("--method: code can tell only --tpbase");
    if (snapshot_directory && !request->dump &&
        (request->image || request->kallsyms || request->has_slide))
        cli_usage_error(
            "--snapshot: saves the running kernel, or the one under --root or in --dump");
}

static void warn_if_unused(bool is_given, const char *option, bool is_used, const char *use)
{
    if (is_given && !is_used)
        cli_say("%s: not used, since it is only for %s", option, use);
}

static void warn_of_unused_options(void)
{
    bool reads_log = decode_wanted || log_wanted;
    bool gives_offsets = tpbase_wanted || offsets_wanted;
    bool looks_up =
        !(reads_log || gives_offsets || sites_wanted || slide_wanted || snapshot_directory);

    warn_if_unused(kaddr_settings.return_addresses, "--return-addresses", looks_up,
                   "looking up addresses; a log shows which of its frames are return addresses");
    warn_if_unused(any_release_is_given(), "--any-release", reads_log, "logs");
    warn_if_unused(kaddr_settings.full_paths, "--full-paths", reads_log,
                   "logs; other answers always have the full path");
    warn_if_unused(kaddr_settings.request.has_slide, "--slide", !gives_offsets, "addresses");
    warn_if_unused(table_wanted(), "--json or -o", !snapshot_directory,
                   "answers, and --snapshot prints none");
}

static struct kernel *open_kernel(void)
{
    const struct kernel_request *request = &kaddr_settings.request;
    struct error error;
    struct kernel *kernel = request->dump ? dump_open_kernel(request->dump, request, &error)
                                          : kernel_open(request, &error);

    if (!kernel)
        cli_fatal(&error);
    return kernel;
}

static void save_snapshot(void)
{
    AUTO_KERNEL struct kernel *dumped = kaddr_settings.request.dump ? open_kernel() : NULL;
    struct error error;
    bool is_complete;

    if (!(dumped ? dump_save_snapshot(dumped, snapshot_directory, &is_complete, &error)
                 : snapshot_save(command_context.settings.root, snapshot_directory, &is_complete,
                                 &error)))
        cli_fatal(&error);
    if (!is_complete)
        cli_fail(&error);
}

static void ask_kernel(struct operands operands)
{
    AUTO_KERNEL struct kernel *kernel = open_kernel();

    if (slide_wanted)
        print_slide(kernel);
    else if (sites_wanted)
        print_sites(kernel, operands);
    else if (tpbase_wanted)
        print_tpbase(kernel);
    else if (offsets_wanted)
        print_member_offsets(kernel, operands);
    else
        look_up_places(kernel, operands);
}

int kaddr_main(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);

    take_kernel_operands(&operands);
    check_usage(operands);
    warn_of_unused_options();

    if (snapshot_directory)
        save_snapshot();
    else if (log_wanted)
        decode_dump_log(open_kernel());
    else if (decode_wanted)
        decode_log(operands.count ? operands.items[0] : "-",
                   kaddr_settings.request.dump ? open_kernel() : NULL);
    else
        ask_kernel(operands);

    return command_finish();
}
