/* A stack, for a person. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/readable_name.h"
#include "cli/output.h"
#include "dump/dump.h"
#include "elf-stack/threads.h"
#include "elf-stack/values.h"
#include "inspect/recursion.h"

/* Shorter recursion is easier to read as it is. */
#define LEAST_REPEATS_TO_FOLD 10
#define LEAST_FRAMES_TO_FOLD 30

/* Of a recursion that follows no pattern, or of a script's frames, only the ends are shown. */
#define MOST_FRAMES_SHOWN 200
#define INNER_END 30
#define OUTER_END 10

struct stack_text {
    struct report *report;
    const struct stack *stack;
    const struct crash *crash; /* or NULL */
    struct buffer lines, scratch;

    struct script script;
    size_t next_script_frame;
};

static void stack_text_deinit(struct stack_text *text)
{
    buffer_deinit(&text->lines);
    buffer_deinit(&text->scratch);
    script_deinit(&text->script);
}

/* One frame */

static void add_scratch(struct stack_text *text)
{
    escape_text(&text->lines, buffer_text(&text->scratch));
    text->scratch.size = 0;
}

static void add_name(struct stack_text *text, struct text function, struct text symbol)
{
    struct text name = shown_name(function);

    if (frame_settings.no_demangle)
        buffer_add_text(&text->scratch, name);
    else
        add_readable_name(&text->scratch, public_name(name, symbol));
    add_scratch(text);
}

static void add_function(struct stack_text *text, const struct code_address *code,
                         const struct frame *named, bool is_inlined)
{
    const struct index_symbol *symbol = &text->report->resolution.symbol;

    if (named && named->function.data) {
        add_name(text, named->function, is_inlined ? (struct text){0} : symbol->name);
    } else if (symbol->name.data) {
        add_name(text, symbol->name, symbol->name);
        buffer_add_char(&text->lines, '+');
        buffer_add_hex(&text->lines, code->vaddr - symbol->vaddr);
    } else {
        buffer_add_string(&text->lines, "??");
    }
}

static void add_location(struct stack_text *text, const struct code_address *code,
                         const struct frame *named)
{
    struct buffer *out = &text->lines;

    if (named && named->source.data) {
        add_readable_path(&text->scratch, named->source);
        add_scratch(text);
        for (size_t i = 0; i < (named->line ? named->column ? 2U : 1U : 0U); i++) {
            buffer_add_char(out, ':');
            buffer_add_decimal(out, i ? named->column : named->line);
        }

        /* As the kernel does, since a source path seldom names the module. */
        if (code->object && code->object->has_made_up_vaddrs && dump_report(text->report->space)) {
            buffer_add_char(out, ' ');
            escape_text(out, text_of(code->object->path));
        }
    } else if (code->object) {
        escape_text(out, text_of(code->object->path));
        if (code->has_vaddr)
            buffer_format(out, "+0x%" PRIx64, code->vaddr);
    } else {
        buffer_add_string(out, "??");
    }
}

/* The script's frames that the C frame at `depth` runs. Those of folded frames are passed over. */
static void add_script(struct stack_text *text, size_t depth)
{
    const struct script_frame *frames = text->script.items;
    struct buffer *out = &text->lines;
    size_t first = text->next_script_frame;

    while (first < text->script.count && frames[first].depth < depth)
        first++;

    size_t end = first;

    while (end < text->script.count && frames[end].depth == depth)
        end++;
    text->next_script_frame = end;

    for (size_t i = first; i < end; i++) {
        if (i - first == INNER_END && end - first > MOST_FRAMES_SHOWN / 2) {
            buffer_format(out, "...\t\t%zu more frames of Python\n", end - i - OUTER_END);
            i = end - OUTER_END;
        }

        buffer_add_string(out, "\tPython\t");
        escape_text(out, text_of(frames[i].qualified_name));
        buffer_add_char(out, '\t');
        escape_text(out, text_of(frames[i].source));
        if (frames[i].line) {
            buffer_add_char(out, ':');
            buffer_add_decimal(out, frames[i].line);
        }
        buffer_add_char(out, '\n');
    }
}

/* These left no frame, so they have no address. They bear the number of the call that led to them.
 */
static void add_tail_calls(struct stack_text *text, size_t depth)
{
    struct tail_chain chain = report_tail_calls(text->report, text->stack, depth);
    size_t count;

    for (size_t at = 0; at < chain.count; at++) {
        const struct tail_frame *call = &chain.items[at];

        report_symbolize_tail_call(text->report, call);

        const struct frame *named = shown_frames(&text->report->resolution, &count);

        for (size_t i = 0; i < count; i++) {
            buffer_format(&text->lines, "#%zu\t\t", depth);
            add_function(text, &call->code, &named[i], i + 1 < count);
            buffer_add_string(&text->lines, i + 1 < count ? " (inlined)\t" : " (tail call)\t");
            add_location(text, &call->code, &named[i]);
            buffer_add_char(&text->lines, '\n');
        }
    }
}

/* A line for each function that is inlined there, and one for the function itself. */
static void word_frame(struct stack_text *text, size_t depth, bool is_culprit)
{
    const struct stack_frame *frame = &text->stack->frames.items[depth];
    const struct crash *crash = text->crash;
    bool is_trampoline = depth + 1 < text->stack->frames.count && frame[1].method == METHOD_SIGNAL;
    struct buffer *out = &text->lines;
    size_t count;

    if (frame->has_gap)
        buffer_add_string(out, "...\t\t(a frame may be missing here)\n");
    add_tail_calls(text, depth);
    report_symbolize(text->report, frame);

    const struct frame *named = shown_frames(&text->report->resolution, &count);

    for (size_t i = 0; i == 0 || i < count; i++) {
        buffer_add_char(out, '#');
        buffer_add_decimal(out, depth);
        buffer_add_char(out, '\t');
        buffer_add_hex(out, frame->code.address);
        buffer_add_char(out, '\t');

        add_function(text, &frame->code, count ? &named[i] : NULL, i + 1 < count);
        buffer_add_string(out, i + 1 < count   ? " (inlined)\t"
                               : is_trampoline ? " <signal handler called>\t"
                                               : "\t");
        add_location(text, &frame->code, count ? &named[i] : NULL);
        if (is_culprit && (count <= 1 || i == crash->culprit_inlined))
            buffer_add_string(out, "  <-- here");
        buffer_add_char(out, '\n');
        add_value_lines(out, &(struct frame_values){text->report, text->stack, depth}, i);
    }
}

/* Copies a frame's lines with another number. */
static void add_renumbered(struct buffer *out, struct text lines, size_t depth)
{
    while (lines.size) {
        struct text line = text_take_field(&lines, '\n');

        if (text_take_prefix(&line, "#")) {
            text_take_field(&line, '\t');
            buffer_add_char(out, '#');
            buffer_add_decimal(out, depth);
            buffer_add_char(out, '\t');
        }
        buffer_add_text(out, line);
        buffer_add_char(out, '\n');
    }
}

static void add_frame(struct stack_text *text, size_t depth)
{
    struct frame_memo *memo = &text->report->memo;
    const struct crash *crash = text->crash;
    bool is_culprit = crash && crash->has_culprit && crash->culprit == depth;
    bool is_plain = !is_culprit && !*value_columns();
    struct text known = is_plain ? frame_memo_find(memo, text->stack, depth) : (struct text){0};
    size_t start = text->lines.size;

    if (known.data)
        add_renumbered(&text->lines, known, depth);
    else
        word_frame(text, depth, is_culprit);

    if (is_plain && !known.data)
        frame_memo_keep(memo, text->stack, depth, text_skip(buffer_text(&text->lines), start));
    add_script(text, depth);
}

/* The whole stack */

/* The next frames to show, and how often they come. It folds nothing from `end` on. */
static struct repetition fold_at(const struct stack *stack, size_t depth, size_t end)
{
    struct repetition repetition = stack_repetition_at(stack, depth, LEAST_REPEATS_TO_FOLD);

    repetition.times = MIN_OF(repetition.times, (end - depth) / repetition.period);
    return repetition.times < LEAST_REPEATS_TO_FOLD ||
                   repetition.times * repetition.period < LEAST_FRAMES_TO_FOLD
               ? (struct repetition){1, 1}
               : repetition;
}

static void add_frames(struct stack_text *text, size_t depth, size_t end)
{
    while (depth < end) {
        struct repetition repetition = fold_at(text->stack, depth, end);

        for (size_t i = 0; i < repetition.period; i++)
            add_frame(text, depth + i);

        if (repetition.times > 1) {
            buffer_format(&text->lines, "...\t\t%zu more frames repeat #%zu",
                          (repetition.times - 1) * repetition.period, depth);
            if (repetition.period > 1)
                buffer_format(&text->lines, " to #%zu", depth + repetition.period - 1);
            buffer_add_char(&text->lines, '\n');
        }
        depth += repetition.period * repetition.times;
    }
}

static bool is_too_long(const struct stack *stack)
{
    size_t shown = 0;

    for (size_t depth = 0; depth < stack->frames.count && shown <= MOST_FRAMES_SHOWN;) {
        struct repetition repetition = fold_at(stack, depth, stack->frames.count);

        shown += repetition.period;
        depth += repetition.period * repetition.times;
    }
    return shown > MOST_FRAMES_SHOWN;
}

/* The frames to sum up, or none. */
static struct frame_span find_middle(const struct stack_text *text)
{
    const struct stack *stack = text->stack;

    if (stack->frames.count <= MOST_FRAMES_SHOWN || !is_too_long(stack))
        return (struct frame_span){0};

    struct frame_span span = stack_find_recursion(stack);

    if (text->crash && text->crash->has_culprit)
        span.first = MAX_OF(span.first, text->crash->culprit);
    return span.first + MOST_FRAMES_SHOWN < span.end
               ? (struct frame_span){span.first + INNER_END, span.end - OUTER_END}
               : (struct frame_span){0};
}

static void add_middle(struct stack_text *text, struct frame_span middle)
{
    buffer_format(&text->scratch,
                  "%zu frames of recursion, #%zu to #%zu: ", middle.end - middle.first,
                  middle.first, middle.end - 1);
    stack_add_tally(&text->scratch, text->stack, middle);

    buffer_add_string(&text->lines, "...\t\t");
    add_scratch(text);
    buffer_add_char(&text->lines, '\n');
}

/* A reason that many threads share is spelled out for the first. */
static void print_end(struct report *report, const struct stack *stack)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    uint64_t *first =
        stack->error ? text_map_insert(&report->reasons, text_of(stack->error)) : NULL;

    if (stack->is_kernel_worker)
        buffer_add_string(&line, "A worker of the kernel's, which runs none of the process's code");
    else if (first && *first)
        buffer_format(&line, "Stopped: for the same reason as thread %u", (unsigned)(*first - 1));
    else if (first)
        buffer_format(&line, "Stopped: %s", stack->error);
    else if (!stack->is_complete && stack->frames.count == report->most_frames)
        buffer_add_string(&line, "Stopped: cut by --max-frames");

    if (first && !*first)
        *first = (uint64_t)stack->thread.id + 1;
    if (line.size)
        print_line(&line, first ? STYLE_WARNING : NULL);
}

void print_text(struct report *report, const struct stack *stack)
{
    CLEANUP(stack_text_deinit)
    struct stack_text text = {report, stack, report_crash_of(report, stack)};
    const struct wait *wait = waits_of(&report->survey.waits, stack->thread.id);
    CLEANUP(crash_deinit) struct crash hang = {0};

    /* A deadlock has a culprit in each of its threads. */
    if (!text.crash && wait && wait->deadlock) {
        crash_sign(&hang, stack, 0);
        text.crash = &hang;
    }

    struct frame_span middle = find_middle(&text);

    print_title(report, stack);
    python_frames_of(&report->survey.python, stack, &text.script);

    add_frames(&text, 0, middle.first);
    if (middle.end)
        add_middle(&text, middle);
    add_frames(&text, middle.end, stack->frames.count);

    output_add_columns(buffer_text(&text.lines));
    print_end(report, stack);

    text.lines.size = 0;
    add_script(&text, stack->frames.count);
    if (text.lines.size)
        output_add_columns(buffer_text(&text.lines));

    if (report->shows_registers)
        print_registers(report, stack);
    output_end_record();
}
