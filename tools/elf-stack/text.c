/* elf-stack for a person. */
#include <inttypes.h>
#include <signal.h>

#include "base/escape.h"
#include "cli/output.h"
#include "elf-stack/report.h"

/* Shorter recursion is easier to read as it is. */
#define LEAST_REPEATS_TO_FOLD 10
#define LEAST_FRAMES_TO_FOLD 30

#define BOLD "1"
#define BOLD_RED "1;31"
#define YELLOW "33"

/* Escapes the line, and empties it. */
static void print_line(struct buffer *line, const char *style)
{
    struct buffer *out = output_buffer();
    bool is_styled = style && output_has_colour();

    if (is_styled)
        buffer_format(out, "\033[%sm", style);
    escape_text(out, buffer_text(line));
    buffer_add_string(out, is_styled ? "\033[0m\n" : "\n");
    line->size = 0;
}

void print_heading(const struct report *report)
{
    const struct core *core = space_core(report->space);
    const struct thread_list *threads = space_threads(report->space);
    CLEANUP(buffer_deinit) struct buffer line = {0};

    if (threads->count == 0)
        return;

    const struct thread *first = threads->items;
    const char *name = core && core->name ? core->name : first->name;
    AUTO_FREE char *signal = signal_name(first->signal);
    const char *description = sigdescr_np(first->signal);

    buffer_format(&line, "%s (process %u)", *name ? name : "A program",
                  core && core->pid ? core->pid
                  : core            ? first->id
                                    : report->pid);
    if (!first->signal)
        buffer_format(&line, ", %zu %s", threads->count,
                      threads->count == 1 ? "thread" : "threads");
    else
        buffer_format(&line, " was killed by %s", signal);

    if (first->signal && description)
        buffer_format(&line, " (%s)", description);
    if (first->signal && core && core->has_fault_address)
        buffer_format(&line, " at address 0x%" PRIx64, core->fault_address);
    print_line(&line, first->signal ? BOLD_RED : BOLD);

    if (core && core->command) {
        buffer_format(&line, "Command: %s", core->command);
        print_line(&line, NULL);
    }

    if (report->abort_message) {
        buffer_format(&line, "Message: %s", report->abort_message);
        print_line(&line, NULL);
    }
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

static void print_title(const struct stack_list *stacks, const struct stack *stack)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    if (stack->next_alike) {
        add_group(&line, stacks, stack);
    } else {
        buffer_add_string(&line, "Thread ");
        add_thread(&line, &stack->thread);
    }

    buffer_add_string(&line, stack->thread.signal ? ", which got the signal" : "");
    buffer_add_char(output_buffer(), '\n');
    print_line(&line, BOLD);
}

/* Frames */

static void add_function(struct buffer *out, const struct stack_frame *frame,
                         const struct index_symbol *symbol, const struct frame *named)
{
    if (named && named->function.data) {
        escape_text(out, shown_name(named->function));
    } else if (symbol->name.data) {
        escape_text(out, shown_name(symbol->name));
        buffer_add_char(out, '+');
        buffer_add_hex(out, frame->code.vaddr - symbol->vaddr);
    } else {
        buffer_add_string(out, "??");
    }
}

static void add_location(struct buffer *out, const struct stack_frame *frame,
                         const struct frame *named)
{
    if (named && named->source.data) {
        escape_text(out, named->source);
        for (size_t i = 0; i < (named->line ? named->column ? 2U : 1U : 0U); i++) {
            buffer_add_char(out, ':');
            buffer_add_decimal(out, i ? named->column : named->line);
        }
    } else if (frame->code.object) {
        escape_text(out, text_of(frame->code.object->path));
        if (frame->code.has_vaddr)
            buffer_format(out, "+0x%" PRIx64, frame->code.vaddr);
    } else {
        buffer_add_string(out, "??");
    }
}

/* A line for each function that is inlined there, and one for the function itself. */
static void add_frame(struct buffer *out, struct report *report, const struct stack *stack,
                      size_t depth)
{
    const struct stack_frame *frame = &stack->frames.items[depth];
    bool is_trampoline = depth + 1 < stack->frames.count && frame[1].method == METHOD_SIGNAL;
    size_t count;

    report_symbolize(report, frame);

    const struct frame *named = shown_frames(&report->resolution, &count);

    for (size_t i = 0; i == 0 || i < count; i++) {
        buffer_add_char(out, '#');
        buffer_add_decimal(out, depth);
        buffer_add_char(out, '\t');
        buffer_add_hex(out, frame->code.address);
        buffer_add_char(out, '\t');

        add_function(out, frame, &report->resolution.symbol, count ? &named[i] : NULL);
        buffer_add_string(out, i + 1 < count   ? " (inlined)\t"
                               : is_trampoline ? " <signal handler called>\t"
                                               : "\t");
        add_location(out, frame, count ? &named[i] : NULL);
        buffer_add_char(out, '\n');
    }
}

static void add_fold(struct buffer *out, size_t first, struct repetition repetition)
{
    size_t hidden = (repetition.times - 1) * repetition.period;

    buffer_format(out, "...\t\t%zu more frames repeat #%zu", hidden, first);
    if (repetition.period > 1)
        buffer_format(out, " to #%zu", first + repetition.period - 1);
    buffer_add_char(out, '\n');
}

void print_text(struct report *report, const struct stack *stack)
{
    CLEANUP(buffer_deinit) struct buffer lines = {0};

    print_title(&report->stacks, stack);

    for (size_t depth = 0; depth < stack->frames.count;) {
        struct repetition repetition = stack_repetition_at(stack, depth);

        if (repetition.times < LEAST_REPEATS_TO_FOLD ||
            repetition.times * repetition.period < LEAST_FRAMES_TO_FOLD)
            repetition = (struct repetition){1, 1};

        for (size_t i = 0; i < repetition.period; i++)
            add_frame(&lines, report, stack, depth + i);
        if (repetition.times > 1)
            add_fold(&lines, depth, repetition);
        depth += repetition.period * repetition.times;
    }

    output_add_columns(buffer_text(&lines));
    lines.size = 0;

    if (!stack->is_complete) {
        buffer_format(&lines, "Stopped: %s", stack->error ? stack->error : "cut by --max-frames");
        print_line(&lines, stack->error ? YELLOW : NULL);
    }
    output_end_record();
}
