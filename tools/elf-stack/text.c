/* A stack, for a person. */
#include <inttypes.h>

#include "base/escape.h"
#include "cli/output.h"
#include "elf-stack/report.h"

/* Shorter recursion is easier to read as it is. */
#define LEAST_REPEATS_TO_FOLD 10
#define LEAST_FRAMES_TO_FOLD 30

#define YELLOW "33"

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

    if (frame->has_gap)
        buffer_add_string(out, "...\t\t(a frame may be missing here)\n");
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

    print_title(report, stack);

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

    if (stack->is_kernel_worker) {
        buffer_add_string(&lines,
                          "A worker of the kernel's, which runs none of the process's code");
        print_line(&lines, NULL);
    } else if (stack->error ||
               (!stack->is_complete && stack->frames.count == report->most_frames)) {
        buffer_format(&lines, "Stopped: %s", stack->error ? stack->error : "cut by --max-frames");
        print_line(&lines, stack->error ? YELLOW : NULL);
    }
    output_end_record();
}
