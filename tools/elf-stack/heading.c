/* For a person: what happened to the process, and what each thread is doing. */
#include <inttypes.h>
#include <signal.h>

#include "base/escape.h"
#include "cli/output.h"
#include "elf-stack/kernel.h"
#include "elf-stack/report.h"
#include "elf-stack/threads.h"
#include "space/live.h"

void print_line(struct buffer *line, const char *style)
{
    struct buffer *out = output_buffer();
    bool is_styled = style && output_has_colour();

    if (is_styled)
        buffer_format(out, "\033[%sm", style);
    escape_text(out, buffer_text(line));
    buffer_add_string(out, is_styled ? "\033[0m\n" : "\n");
    line->size = 0;
}

static void add_process(struct buffer *line, const struct report *report)
{
    const struct core *core = space_core(report->space);
    const struct thread *first = space_threads(report->space)->items;
    const struct signal_info *signal = &report->survey.crash.signal;
    const char *name = core && core->name ? core->name : first->name;
    unsigned pid = core ? core->pid : space_live(report->space)->pid;
    size_t count = report->survey.thread_count;

    buffer_format(line, "%s (process %u)", *name ? name : "A program", pid ? pid : first->id);
    if (!signal->number) {
        if (count)
            buffer_format(line, ", %zu %s", count, count == 1 ? "thread" : "threads");
        return;
    }

    AUTO_FREE char *killer = signal_name(signal->number);

    buffer_format(line, " was killed by %s (%s)", killer, strsignal((int)signal->number));
    if (signal->has_address)
        buffer_format(line, " at address 0x%" PRIx64, signal->address);
}

static void print_fact(const char *label, const char *text, const char *style)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    if (text) {
        buffer_format(&line, "%s: %s", label, text);
        print_line(&line, style);
    }
}

static void print_first_fault(const struct crash *crash)
{
    const struct signal_info *first = &crash->first_fault;
    CLEANUP(buffer_deinit) struct buffer line = {0};

    if (!first->number || (first->number == crash->signal.number && !first->has_address))
        return;

    AUTO_FREE char *name = signal_name(first->number);

    buffer_format(&line, "First signal: %s", name);
    if (first->has_address)
        buffer_format(&line, " at address 0x%" PRIx64, first->address);
    buffer_format(&line, ", in thread %u; a handler then ended the process", crash->thread);
    print_line(&line, NULL);
}

void print_heading(const struct report *report)
{
    const struct crash *crash = &report->survey.crash;
    CLEANUP(buffer_deinit) struct buffer line = {0};

    if (report->title)
        buffer_add_string(&line, report->title);
    else if (space_threads(report->space)->count)
        add_process(&line, report);
    else
        return;
    print_line(&line, crash_happened(crash) ? STYLE_ALARM : STYLE_TITLE);

    print_fact("Cause", crash->text, STYLE_TITLE);
    print_first_fault(crash);
    print_deadlocks(report);
    print_fact("Signature", crash->signature, NULL);
    print_fact("Command", report->survey.command, NULL);
}

static void add_thread(struct buffer *line, const struct thread *thread)
{
    buffer_format(line, "%u", thread->id);
    if (thread->name[0])
        buffer_format(line, " (%s)", thread->name);
}

/* A group's IDs are mostly consecutive, so runs with one name are given by their ends. */
static void add_group(struct buffer *line, const struct stack_list *stacks,
                      const struct stack *stack)
{
    size_t count = 1;

    for (size_t at = stack->next_alike; at; at = stacks->items[at].next_alike)
        count++;
    buffer_format(line, "%zu threads: ", count);

    for (const struct stack *first = stack; first;) {
        const struct stack *last = first;

        while (last->next_alike &&
               stacks->items[last->next_alike].thread.id == last->thread.id + 1 &&
               strcmp(stacks->items[last->next_alike].thread.name, last->thread.name) == 0)
            last = &stacks->items[last->next_alike];

        if (last != first)
            buffer_format(line, "%u-", first->thread.id);
        add_thread(line, &last->thread);

        first = last->next_alike ? &stacks->items[last->next_alike] : NULL;
        buffer_add_string(line, first ? ", " : "");
    }
}

void print_title(const struct report *report, const struct stack *stack)
{
    const struct stack_list *stacks = &report->survey.stacks;
    CLEANUP(buffer_deinit) struct buffer line = {0};

    if (stack->next_alike) {
        add_group(&line, stacks, stack);
    } else {
        buffer_add_string(&line, "Thread ");
        add_thread(&line, &stack->thread);
    }

    add_task_state(&line, stack);
    buffer_add_string(&line, stack->thread.signal ? ", which got the signal" : "");
    add_activity(&line, report, stack);
    buffer_add_char(output_buffer(), '\n');
    print_line(&line, STYLE_TITLE);
}
