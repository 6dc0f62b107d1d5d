#include "logs/filter.h"

#include "logs/lines.h"
#include "logs/scan.h"
#include "logs/words.h"
#include "logs/write.h"

#define MOST_REASONS_KEPT 4096
#define LONGEST_COUNT 24

void log_filter_deinit(struct log_filter *filter)
{
    log_objects_deinit(&filter->objects);
    log_modules_deinit(&filter->modules);
    buffer_deinit(&filter->held);
    text_map_deinit(&filter->reasons_given);
}

static void report_miss(struct log_filter *filter, const struct error *error)
{
    struct text reason = text_of(error->message);

    if (!filter->miss || text_map_find(&filter->reasons_given, reason))
        return;
    if (filter->reasons_given.count < MOST_REASONS_KEPT)
        text_map_insert(&filter->reasons_given, reason);
    filter->miss(error);
}

/* "main;0x11b4;0x1139 25": frames from the root, and a count. */
static bool is_folded(struct text line)
{
    struct text end = text_skip(line, line.size - MIN_OF(line.size, LONGEST_COUNT));
    uint64_t count;

    return text_parse_decimal(text_skip(end, log_find_last(end, " ") + 1), &count);
}

/* Returns true for a return address. */
static bool settle_bare(const struct log_filter *filter, struct log_answer *answer)
{
    struct text line = answer->line;
    struct text text = answer->frame->text;
    struct text before = log_up_to(line, text);
    struct text after = text_skip(line, before.size + text.size);
    uint64_t count;

    if (before.size == 0 && after.size == 0) {
        answer->setting = BARE_ALONE;
        return filter->stack.in_address_list;
    }

    bool is_caller = text_starts_with(after, ";") && is_folded(line);
    bool is_leaf = text_take_prefix(&after, " ") && text_parse_decimal(after, &count);

    if ((is_caller || is_leaf) && (before.size == 0 || text_ends_with(before, ";")))
        answer->setting = BARE_FOLDED;

    /* In bcc's stacks a "-" comes between the last user frame and the kernel's. */
    return answer->setting == BARE_FOLDED && is_caller && !text_starts_with(after, ";-;");
}

static bool is_return_address(const struct log_filter *filter, struct log_answer *answer)
{
    const struct log_frame *frame = answer->frame;
    const struct log_stack *stack = &filter->stack;

    if (frame->form == LOG_BARE)
        return settle_bare(filter, answer) || filter->return_addresses;

    switch (frame->is_return) {
    case RETURN_UNLESS_TOP:
        return stack->in_call_chain && !stack->next_is_exact;
    case RETURN_UNLESS_TRAP:
        /* eu-stack -i repeats the top address for each function that is inlined there. */
        return !stack->next_is_exact && !(frame->address && frame->address == stack->top_address);
    default:
        return frame->is_return == RETURN_ALWAYS;
    }
}

static bool resolve_jit_code(struct log_filter *filter, struct log_answer *answer,
                             unsigned adjustment)
{
    const struct log_frame *frame = answer->frame;

    answer->vaddr = frame->address;
    filter->resolution.frame_count = 0;

    return filter->objects.space && frame->origin == FROM_NOWHERE &&
           space_jit_symbol(filter->objects.space, frame->address - adjustment,
                            &filter->resolution.symbol);
}

static bool resolve(struct log_filter *filter, struct log_answer *answer, struct error *error)
{
    const struct log_frame *frame = answer->frame;
    struct resolution *resolution = &filter->resolution;
    unsigned adjustment = is_return_address(filter, answer);
    struct log_place place;
    bool placed = log_objects_place(&filter->objects, frame, adjustment, &place, error);

    filter->stack.next_is_exact =
        frame->is_return != RETURN_NEVER && log_frame_is_trampoline(frame, placed ? &place : NULL);

    if (!placed)
        return resolve_jit_code(filter, answer, adjustment);

    /* No call came before a trampoline. */
    if (filter->stack.next_is_exact)
        adjustment = 0;

    answer->vaddr = place.vaddr;
    if (!module_symbolize(place.module, place.vaddr - adjustment, resolution, error))
        return false;

    if (frame->form == LOG_MARKUP_DATA)
        resolution->frame_count = 0;
    return resolution_is_known(resolution) ||
           FAIL(error, "%s: %s", module_path(place.module),
                module_has_lines(place.module) || filter->objects.context->settings.symbols_only
                    ? "no symbol covers a frame"
                    : "no symbol covers a frame, and no debug file was found");
}

static void add_frame(struct log_filter *filter, struct log_frame *frame, const struct line *line,
                      struct text words, struct buffer *out)
{
    struct error error;
    struct log_answer answer = {
        .frame = frame,
        .resolution = &filter->resolution,
        .indentation = log_up_to(line->text, words),
        .line = words,
        .newline = text_of(text_ends_with(line->raw, "\r\n") ? "\r\n" : "\n"),
        .no_inlines = filter->no_inlines || filter->stack.inlines_given,
        .no_demangle = filter->no_demangle,
        .short_names = filter->short_names,
    };

    log_modules_complete(&filter->modules, frame);

    if (frame->form == LOG_MARKUP_SYMBOL || resolve(filter, &answer, &error)) {
        log_write_answer(out, &answer);
    } else {
        buffer_add_text(out, frame->text);
        if (!frame->doubtful)
            report_miss(filter, &error);
    }

    if (frame->form != LOG_EU_STACK || frame->depth == 0)
        filter->stack.top_address = frame->form == LOG_EU_STACK ? frame->address : 0;
}

/* `above` is the frame on the line before, when this one gives its build ID. */
static void add_line(struct log_filter *filter, const struct line *line,
                     const struct log_frame *above, struct buffer *out)
{
    struct text words = text_trim(line->text);
    struct log_scanner scanner =
        log_scan_start(line->text, filter->objects.space || filter->objects.file);
    struct log_stack *stack = &filter->stack;
    struct text rest = line->raw;
    struct log_frame frame;
    bool in_call_chain = false;
    bool is_address = false;

    log_modules_read_line(&filter->modules, line->text);

    while (log_scan_next(&scanner, &frame)) {
        if (above) {
            frame.object = above->object;
            frame.symbol = above->symbol;
        }

        buffer_add_text(out, log_up_to(rest, frame.text));
        add_frame(filter, &frame, line, words, out);
        rest = text_skip(rest, (size_t)(frame.text.data + frame.text.size - rest.data));

        in_call_chain = frame.is_return == RETURN_UNLESS_TOP;
        is_address = frame.form == LOG_BARE && frame.text.size == words.size;
    }
    buffer_add_text(out, rest);

    /* perf's "(inlined)" and source lines stand inside a chain; a kernel frame starts it anew. */
    bool is_indented = words.size && log_is_indented(line->text);
    bool is_aside = is_indented && rest.size == line->raw.size;

    stack->inlines_given = log_is_perf_inlined(scanner.line) || (stack->inlines_given && is_aside);
    stack->in_call_chain = in_call_chain || (stack->in_call_chain && is_aside);
    stack->in_address_list = is_address || is_indented;
    stack->next_is_exact &= words.size > 0;
}

static struct line held_line(const struct log_filter *filter)
{
    struct text raw = buffer_text(&filter->held);

    return (struct line){text_head(raw, MIN_OF(text_find(raw, "\r\n"), text_find(raw, "\n"))), raw};
}

static bool first_frame_is(struct text line, enum log_form form, struct log_frame *frame)
{
    struct log_scanner scanner = log_scan_start(line, false);

    return log_scan_next(&scanner, frame) && frame->form == form;
}

void log_filter_flush(struct log_filter *filter, struct buffer *out)
{
    if (filter->held.size) {
        struct line line = held_line(filter);

        add_line(filter, &line, NULL, out);
    }
    filter->held.size = 0;
}

void log_filter_line(struct log_filter *filter, const struct line *line, struct buffer *out)
{
    struct log_frame above;
    struct log_frame frame;

    if (filter->held.size && !line->overlong &&
        first_frame_is(line->text, LOG_EU_STACK_ID, &frame) &&
        first_frame_is(held_line(filter).text, LOG_EU_STACK, &above)) {
        buffer_add_text(out, buffer_text(&filter->held));
        add_line(filter, line, &above, out);
        filter->held.size = 0;
        return;
    }

    log_filter_flush(filter, out);

    if (line->overlong)
        buffer_add_text(out, line->raw);
    else if (text_starts_with(line->raw, "#") && first_frame_is(line->text, LOG_EU_STACK, &frame))
        buffer_add_text(&filter->held, line->raw);
    else
        add_line(filter, line, NULL, out);
}
