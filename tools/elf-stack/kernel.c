#include "elf-stack/kernel.h"

#include "cli/command.h"
#include "cli/messages.h"
#include "dump/dump.h"

static void describe_crash(struct report *report, const struct dump_report *dump)
{
    struct crash *crash = &report->survey.crash;
    const struct stack *first = report->survey.stacks.items;
    CLEANUP(buffer_deinit) struct buffer title = {0};

    buffer_format(&title, "Linux %s %s", dump->release,
                  dump->has_crashed ? "crashed" : "was dumped while it ran");

    if (dump->has_crashed) {
        crash->cause = CAUSE_PANIC;
        crash->text = must_strdup(
            dump->message ? dump->message : "a kernel panic, whose message is not in the dump");
    }

    if (dump->has_culprit) {
        crash->thread = first->thread.id;
        crash_sign(crash, first, dump->faulting_frame);
        buffer_format(&title, " on CPU %u, in task %u (%s)", first->thread.cpu, first->thread.id,
                      first->thread.name);
    }
    report->title = text_copy(buffer_text(&title));
}

bool report_read_dump(struct report *report, const struct report_request *request,
                      struct error *error)
{
    struct stop_request every_task = {.keeps_registers = request->survey.stop.keeps_registers};

    report->space =
        dump_open_space(&command_context, request->source.core, request->source.executable, error);
    if (!report->space || !stacks_read(&report->survey.stacks, report->space, every_task, 0, error))
        return false;

    const struct dump_report *dump = dump_report(report->space);

    if (request->source.perf_map)
        cli_say("--perf-map: not used, since a kernel's dump has no process's code");
    if (dump->shortfall) {
        error_set(error, 0, "%s", dump->shortfall);
        cli_fail(error);
    }

    report->survey.thread_count = report->survey.stacks.count;
    describe_crash(report, dump);
    return true;
}

void add_task_state(struct buffer *line, const struct stack *stack)
{
    const struct thread *task = &stack->thread;

    if (task->has_cpu && task->state)
        buffer_format(line, ", state %c", task->state);
    if (task->has_cpu && !stack->next_alike)
        buffer_format(line, ", %s on CPU %u", task->is_running ? "running" : "last", task->cpu);
    if (task->is_running && stack->is_complete && stack->frames.count == 0)
        buffer_add_string(line, ", in user mode");
    if (task->has_panicked)
        buffer_add_string(line, ", which crashed");
}
