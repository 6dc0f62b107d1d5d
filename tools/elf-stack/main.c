/* elf-stack: every thread's stack, from a core dump or a running process. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/messages.h"
#include "commands.h"
#include "common/id_options.h"
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "elf-stack/report.h"
#include "module/rules.h"

static struct {
    struct space_request request;
    struct chosen_ids threads;
    unsigned most_frames;
    bool group;
} settings;

static void add_threads(const char *list)
{
    choose_ids(&settings.threads, "--thread", list);
}

static const struct option_spec options[] = {
    {"core", 0, "FILE", "a core dump, perhaps compressed; - is standard input",
     .string = &settings.request.core},
    {"pid", 'p', "PID", "a running process, which is stopped for a moment",
     .count = &settings.request.pid},
    {"exe", 'e', "FILE", "the program, or a library, when it is not where it was",
     .string = &settings.request.executable},
    {"thread", 0, "TID", "only this thread (repeatable)", .action = add_threads},
    {"max-frames", 0, "N", "cut each stack after N frames", .count = &settings.most_frames},
    {"group", 0, NULL, "print identical stacks once, with their threads", .flag = &settings.group},
    {0},
};

static const struct column columns[] = {
    STACK_COLUMNS,
    [COLUMN_THREAD] = {"thread", "the thread's ID", 0},
    [COLUMN_NAME] = {"name", "the thread's name", 0},
    [COLUMN_DEPTH] = {"depth", "the frame's number, from 0 for the innermost", 0},
    {0},
};

static const struct command command = {
    .name = "elf-stack",
    .summary = "Print every thread's stack, from a core dump or a running process.",
    .usage = (const char *const[]){"--core FILE [-e FILE]", "-p PID", NULL},
    .options = (const struct option_spec *const[]){options, perf_map_option, frame_options,
                                                   symbols_only_option, search_options,
                                                   cache_options, table_options, jobs_option, NULL},
    .columns = columns,
};

void report_symbolize(struct report *report, const struct stack_frame *frame)
{
    struct error error;

    if (code_symbolize(&frame->code, &report->resolution, &error))
        return;

    report->resolution.symbol = (struct index_symbol){0};
    report->resolution.frame_count = 0;
    cli_miss(&error);
}

char *signal_name(unsigned number)
{
    const char *name = sigabbrev_np((int)number);

    return name ? must_format("SIG%s", name) : must_format("signal %u", number);
}

static void check_threads_exist(const struct stack_list *stacks)
{
    struct error error;

    for (size_t i = 0; i < settings.threads.count; i++) {
        size_t at = 0;

        while (at < stacks->count && stacks->items[at].thread.id != settings.threads.items[i])
            at++;
        if (at < stacks->count)
            continue;

        error_set(&error, 0, "thread %u: the process has no such thread",
                  settings.threads.items[i]);
        cli_fail(&error);
    }

    if (stacks->count == 0 && settings.threads.count == 0) {
        error_set(&error, 0, "process %u: has exited", settings.request.pid);
        cli_fatal(&error);
    }
}

static void print_stack(struct report *report, const struct stack *stack)
{
    struct error error;

    if (report->table.json)
        print_json(report, stack);
    else if (table_wanted())
        print_records(report, stack);
    else
        print_text(report, stack);

    if (!stack->error)
        return;

    /* A person at a terminal has just read it. */
    error_set(&error, 0, "thread %u: stopped after %zu frames: %s", stack->thread.id,
              stack->frames.count, stack->error);
    if (!table_wanted() && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO))
        cli_raise_status(STATUS_UNANSWERED);
    else
        cli_miss(&error);
}

static void print_stacks(struct report *report)
{
    const struct stack_list *stacks = &report->stacks;

    if (table_wanted())
        table_init(&report->table, columns, "thread,depth,address,place,function,location",
                   STACK_KEYS);
    else
        print_heading(report);

    for (size_t i = 0; i < stacks->count; i++) {
        if (!stacks->items[i].is_repeat)
            print_stack(report, &stacks->items[i]);
    }
}

int elf_stack_main(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);
    static struct report report;
    struct error error;

    if (operands.count)
        cli_usage_error("%s: takes no operands; give --core FILE or -p PID", operands.items[0]);
    if (!settings.request.core == !settings.request.pid)
        cli_usage_error("give one of --core FILE and -p PID");

    struct stop_request threads = {settings.threads.items, settings.threads.count};

    report.pid = settings.request.pid;
    settings.request.perf_map = given_perf_map;
    report.space = space_open(&command_context, &settings.request, &error);
    if (!report.space ||
        !stacks_read(&report.stacks, report.space, threads, settings.most_frames, &error))
        cli_fatal(&error);

    check_threads_exist(&report.stacks);
    if (report.stacks.count)
        report.abort_message = stack_abort_message(report.stacks.items, report.space);
    if (settings.group)
        stacks_group(&report.stacks);

    stacks_prepare_modules(&report.stacks);
    print_stacks(&report);
    module_store_all_rules(&command_context);

    free(report.abort_message);
    stacks_deinit(&report.stacks);
    space_close(report.space);
    context_deinit(&command_context);
    return command_finish();
}
