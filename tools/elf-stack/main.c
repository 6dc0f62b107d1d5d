/* elf-stack: why a program died or hangs, and every thread's stack, from a core or a process. */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/messages.h"
#include "commands.h"
#include "common/id_options.h"
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "dump/dump.h"
#include "elf-stack/messages.h"
#include "elf-stack/operands.h"
#include "elf-stack/report.h"
#include "elf-stack/summary.h"
#include "elf-stack/values.h"
#include "module/rules.h"

static struct {
    struct report_request request;
    struct string_list cores;
    const char *process;
    struct chosen_ids threads;
    unsigned most_frames;
    bool summary;
} settings;

static void add_threads(const char *argument)
{
    choose_ids(&settings.threads, "--thread", argument);
    settings.request.survey.thread_names = settings.threads.names;
}

static const struct option_spec options[] = {
    {"core", 0, "FILE", "a core or a kernel's dump, perhaps compressed; - is standard input",
     .list = &settings.cores},
    {"pid", 'p', "PID", "a running process, by PID or name; it is stopped for a moment",
     .string = &settings.process},
    {"exe", 'e', "FILE", "the program, or a library, when it is not where it was",
     .string = &settings.request.source.executable},
    {"crashed", 0, NULL, "only the thread that caused the crash",
     .flag = &settings.request.survey.only_crashed},
    {"thread", 0, "TID", "only the thread with this ID or name (repeatable)",
     .action = add_threads},
    {"max-frames", 0, "N", "cut each stack after N frames", .count = &settings.most_frames},
    {"group", 0, NULL, "print identical stacks once, with their threads",
     .flag = &settings.request.group},
    {"registers", 0, NULL, "show each thread's registers", .flag = &settings.request.registers},
    {"summary", 0, NULL, "count many cores by their signatures, the commonest first",
     .flag = &settings.summary},
    {0},
};

#define VALUE_COLUMN (COLUMN_OF_FRAME | COLUMN_OPTIONAL | COLUMN_OF_MODE)

static const struct column columns[] = {
    STACK_COLUMNS,
    [COLUMN_THREAD] = {"thread", "the thread's ID", 0},
    [COLUMN_NAME] = {"name", "the thread's name", 0},
    [COLUMN_DEPTH] = {"depth", "the frame's number, from 0 for the innermost", 0},
    [COLUMN_ARGUMENTS] = {"arguments", "with --args or --locals, a JSON list", VALUE_COLUMN},
    [COLUMN_LOCALS] = {"locals", "with --locals, a JSON list", VALUE_COLUMN},
    {0},
};

static const struct command command = {
    .name = "elf-stack",
    .summary = "Say why a program died or hangs, and print every thread's stack.",
    .examples =
        (const struct command_example[]){
            {"Why a program crashed, and where each thread was", "elf-stack core"},
            {"Why a process hangs, with identical stacks shown once", "elf-stack --group -p nginx"},
            {"A core from another machine, with a folder of its binaries",
             "elf-stack --search ./release core"},
            {"Which bugs a folder of cores holds", "elf-stack --summary cores/*"},
            {"Why the kernel crashed; for its log, run kaddr --log vmcore",
             "elf-stack --group vmcore"},
            {0},
        },
    .usage = (const char *const[]){"[PROGRAM] CORE", "PID", "[VMLINUX] VMCORE", "--summary CORE...",
                                   NULL},
    .options =
        (const struct option_spec *const[]){options, value_options, perf_map_option, frame_options,
                                            symbols_only_option, search_options, cache_options,
                                            table_options, jobs_option, NULL},
    .columns = columns,
};

static void check_usage(void)
{
    const struct report_request *request = &settings.request;
    const struct string_list *cores = &settings.cores;
    bool names_threads = settings.threads.count || request->survey.thread_names.count;

    if (!cores->count && !request->source.pid && request->source.executable)
        cli_usage_error("%s: is a program; give its core or its PID too",
                        request->source.executable);
    if (!cores->count == !request->source.pid)
        cli_usage_error("give either a core or a PID");
    if (request->survey.only_crashed && request->source.pid)
        cli_usage_error("--crashed needs a core, not a running process");
    if (request->survey.only_crashed && names_threads)
        cli_usage_error("give only one of --crashed and --thread");
    if (cores->count > 1 && !settings.summary)
        cli_usage_error("%s and %s: neither is an ELF program; for several cores, add --summary",
                        cores->items[0], cores->items[1]);
    if (request->registers && table_wanted() && !table_json_wanted())
        cli_usage_error("--registers has no columns; use it with the text or --json");

    if (settings.summary && request->source.pid)
        cli_usage_error("--summary needs cores, not a running process");
    if (settings.summary && (names_threads || settings.most_frames || request->group ||
                             request->registers || request->survey.stop.keeps_registers))
        cli_usage_error("--summary prints no stacks, so it takes no option that shapes them");
}

static bool has_thread(const struct stack_list *stacks, uint32_t id, const char *name)
{
    for (size_t i = 0; i < stacks->count; i++) {
        const struct thread *thread = &stacks->items[i].thread;

        if (name ? thread_has_name(thread, name) : thread->id == id)
            return true;
    }
    return false;
}

static void check_threads_exist(const struct report *report)
{
    const struct survey_request *request = &settings.request.survey;
    const struct stack_list *stacks = &report->survey.stacks;
    struct error error;

    for (size_t i = 0; i < settings.threads.count; i++) {
        error_set(&error, 0, "thread %u: the process has no such thread",
                  settings.threads.items[i]);
        if (!has_thread(stacks, settings.threads.items[i], NULL))
            cli_fail(&error);
    }

    for (size_t i = 0; i < request->thread_names.count; i++) {
        error_set(&error, 0, "%s: no thread has this name%s", request->thread_names.items[i],
                  space_core(report->space) ? "; a core keeps only the first thread's" : "");
        if (!has_thread(stacks, 0, request->thread_names.items[i]))
            cli_fail(&error);
    }

    if (request->only_crashed && !crash_happened(&report->survey.crash)) {
        error_set(&error, 0, "%s: no thread crashed; the core is of a process that still ran",
                  settings.request.source.core);
        cli_fail(&error);
    }

    if (stacks->count == 0 && settings.threads.count == 0) {
        error_set(&error, 0, "process %u: has exited", settings.request.source.pid);
        cli_fatal(&error);
    }
}

static void print_stacks(struct report *report)
{
    struct stack_list *stacks = &report->survey.stacks;
    AUTO_FREE char *keys = must_format("%s%s", STACK_KEYS, value_columns());
    AUTO_FREE char *text_columns =
        must_format("thread,depth,address,place,function,location%s", value_columns());

    if (settings.request.group)
        survey_group(&report->survey);
    stacks_prepare_modules(stacks);

    if (table_wanted())
        table_init(&report->table, columns, text_columns, keys);
    else
        print_heading(report);

    for (size_t i = 0; i < stacks->count; i++) {
        const struct stack *stack = &stacks->items[i];

        if (stack->is_repeat)
            continue;

        if (report->table.json)
            print_json(report, stack);
        else if (table_wanted())
            print_records(report, stack);
        else
            print_text(report, stack);
    }

    say_why_walks_stopped(report, !table_wanted());
    if (!table_wanted() && !command_context.settings.symbols_only)
        say_which_debug_files_lack(report);
}

static void show_one(void)
{
    static struct report report;
    struct error error;

    settings.request.source.core = settings.cores.count ? settings.cores.items[0] : NULL;
    if (!report_read(&report, &settings.request, &error))
        cli_fatal(&error);

    if (!dump_report(report.space))
        warn_if_not_mapped(report.space, settings.request.source.executable);
    check_threads_exist(&report);
    survey_narrow(&report.survey, &settings.request.survey);
    if (!print_asked_values(&report))
        print_stacks(&report);

    module_store_all_rules(&command_context);
    report_deinit(&report);
}

int elf_stack_main(int argc, char **argv)
{
    struct report_request *request = &settings.request;
    struct operands operands = command_start(&command, argc, argv);

    if (settings.process)
        request->source.pid = choose_process(settings.process);
    sort_operands(operands, &request->source, &settings.cores);
    request->survey.stop.keeps_registers = values_are_wanted();
    check_usage();

    request->source.perf_map = given_perf_map;
    request->survey.stop.threads = settings.threads.items;
    request->survey.stop.thread_count = settings.threads.count;
    request->survey.most_frames = settings.most_frames;

    if (settings.summary)
        print_signatures(&settings.cores, *request);
    else
        show_one();
    context_deinit(&command_context);
    return command_finish();
}
