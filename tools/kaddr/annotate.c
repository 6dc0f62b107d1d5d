#include "kaddr/annotate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/map.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "kaddr/records.h"
#include "kaddr/settings.h"
#include "logs/kernel_line.h"

struct annotator {
    bool as_records; /* in place of the log */
    struct table table;
    struct log_context context;
    struct text_map said; /* a log repeats itself, and we should not */

    /* The kernel of the current boot, which is opened for its first frame. */
    struct log_boot boot;
    struct kernel *kernel;
    bool kernel_tried;
    struct error no_kernel;
    char *source_prefix;

    /* The frame at hand. */
    const struct log_frame *frame;
    uint64_t line_number;
    size_t shown_count; /* of its answers */
};

struct annotator *annotator_create(void)
{
    struct annotator *annotator = must_calloc(1, sizeof *annotator);

    annotator->as_records = table_wanted();
    if (annotator->as_records)
        table_init(&annotator->table, kaddr_columns, "log_line,place,module,function,location",
                   "log_line," PLACE_KEYS ",reliable");
    return annotator;
}

static bool is_new(struct annotator *annotator, const char *message)
{
    return (*text_map_insert(&annotator->said, text_of(message)))++ == 0;
}

/* The kernel */

static bool is_same_string(const char *a, const char *b)
{
    return text_equal(text_of(a), text_of(b));
}

static bool is_same_kernel(const struct log_boot *a, const struct log_boot *b)
{
    return is_same_string(a->release, b->release) && is_same_string(a->build_id, b->build_id) &&
           a->has_slide == b->has_slide && a->slide == b->slide;
}

static void close_kernel(struct annotator *annotator)
{
    kernel_close_pointee(&annotator->kernel);
    free(take_pointer(&annotator->source_prefix));
}

static struct kernel *open_kernel(const struct log_boot *boot, struct error *error)
{
    struct kernel_request request = kaddr_settings.request;

    request.release = boot->release;
    request.build_id = boot->build_id;
    request.logged_base = boot->base;

    if (!request.has_slide && boot->has_slide) {
        request.has_slide = request.slide_is_logged = true;
        request.slide = boot->slide;
    }

    AUTO_KERNEL struct kernel *kernel = kernel_open(&request, error);

    if (kernel && request.image && !kernel_check_symbols(kernel, error))
        return NULL;
    return take_pointer(&kernel);
}

static void follow_boot(struct annotator *annotator, const struct log_boot *boot)
{
    bool is_open = annotator->kernel_tried && is_same_kernel(&annotator->boot, boot);

    annotator->boot = *boot;
    if (is_open)
        return;

    close_kernel(annotator);
    annotator->kernel = open_kernel(boot, &annotator->no_kernel);
    annotator->kernel_tried = true;

    /* The log is still copied: whoever watches it needs it more than our message. */
    if (!annotator->kernel && is_new(annotator, annotator->no_kernel.message))
        cli_fail(&annotator->no_kernel);
    if (!annotator->kernel)
        cli_raise_status(STATUS_UNUSABLE);
    else if (!annotator->as_records && !kaddr_settings.full_paths)
        annotator->source_prefix = kernel_source_prefix(annotator->kernel);
}

/* False when only the lack of anything better says where the kernel lay. */
static bool knows_slide(const struct annotator *annotator)
{
    const struct kernel_request *request = &kaddr_settings.request;

    if (request->has_slide)
        return true;
    if (annotator->boot.has_slide)
        return !annotator->boot.slide_is_assumed;
    return request->kallsyms || request->context->settings.root;
}

static void warn_of_assumed_slide(struct annotator *annotator)
{
    const char *source = annotator->boot.has_slide      ? "of the panic before them"
                         : kaddr_settings.request.image ? "0"
                                                        : "of the running kernel";

    if (is_new(annotator, source))
        cli_say("line %" PRIu64 ": bare addresses are read with the slide %s; for another boot, "
                "give --slide",
                annotator->line_number, source);
}

/* Answers */

static struct text without_prefix(struct text source, const char *prefix)
{
    if (!prefix || text_take_prefix(&source, prefix))
        return source;

    /* The assembler is not told to shorten its paths as the compiler is. */
    size_t folder = text_find(source, "/arch/");

    return folder < source.size && text_ends_with(source, ".S") ? text_skip(source, folder + 1)
                                                                : source;
}

static void add_function(struct annotator *annotator, struct buffer *out, const struct frame *frame)
{
    struct text source = without_prefix(frame->source, annotator->source_prefix);

    if (frame->function.data) {
        escape_text(out, shown_name(frame->function));
        buffer_add_char(out, ' ');
    }

    buffer_add_string(out, "at ");
    escape_text(out, source.data ? source : text_of("??"));
    if (frame->line)
        buffer_format(out, ":%" PRIu32, frame->line);
}

/* " (inner at a.h:3, inlined in outer at b.c:5)", after the place if the log does not have it. */
static void add_note(struct annotator *annotator, const struct kernel_answer *answer)
{
    struct buffer *out = output_buffer();
    struct text symbol = answer->resolution->symbol.name;
    struct text logged = annotator->frame->query.name;
    bool is_renamed = !logged.data || !text_equal(symbol, logged);
    size_t count;
    const struct frame *frames = shown_frames(answer->resolution, &count);

    if (!is_renamed && count == 0)
        return;

    buffer_add_string(out, annotator->shown_count++ ? " or (" : " (");

    if (is_renamed) {
        escape_text(out, shown_name(symbol));
        buffer_format(out, "+0x%" PRIx64, answer->symbol_offset);
        if (answer->module)
            buffer_format(out, " [%s]", answer->module);
    }

    for (size_t i = 0; i < count; i++) {
        buffer_add_string(out, i ? ", inlined in " : is_renamed ? ": " : "");
        add_function(annotator, out, &frames[i]);
    }
    buffer_add_char(out, ')');
}

static void start_record(const struct annotator *annotator, struct cell *cells)
{
    cells[KADDR_INPUT] = cell_text(annotator->frame->text);
    cells[KADDR_LOG_LINE] = cell_number(annotator->line_number);
    cells[KADDR_RELIABLE] = cell_json(text_of(annotator->frame->is_unreliable ? "false" : "true"));
}

static void visit(void *context, const struct kernel_answer *found)
{
    struct annotator *annotator = context;
    struct cell cells[KADDR_COLUMN_COUNT] = {0};
    struct kernel_answer answer = *found;
    struct error error;

    if (!annotator->frame->query.name.data && !knows_slide(annotator))
        warn_of_assumed_slide(annotator);

    if (answer.lacks_lines) {
        kernel_explain_no_lines(annotator->kernel, answer.module, &error);
        if (is_new(annotator, error.message))
            cli_say("%s", error.message);
    }

    /* For a bare address a name is an answer. For a name it is not. */
    if (answer.lacks_lines && annotator->frame->query.name.data) {
        answer.problem = error.message;
        cli_raise_status(STATUS_UNANSWERED);
    }

    if (annotator->as_records) {
        start_record(annotator, cells);
        print_answer(&annotator->table, cells, &answer);
    } else {
        add_note(annotator, &answer);
    }
}

static void report_miss(struct annotator *annotator, const struct error *cause)
{
    struct error error;

    /* A missing file is one fault, however many frames it costs. */
    if (cause->code) {
        if (is_new(annotator, cause->message))
            cli_fail(cause);
        return;
    }

    error_set(&error, 0, "line %" PRIu64 ": %.*s: %s", annotator->line_number,
              TEXT_ARGS(text_head(annotator->frame->text, LONGEST_ECHO)), cause->message);
    cli_miss(&error);
}

static void decode_frame(struct annotator *annotator, const struct log_frame *frame)
{
    struct kernel_visitor visitor = {visit, annotator,
                                     !annotator->as_records || !knows_slide(annotator)};
    struct cell cells[KADDR_COLUMN_COUNT] = {0};
    struct error cause = annotator->no_kernel;

    annotator->frame = frame;
    annotator->shown_count = 0;

    if (annotator->kernel && kernel_lookup(annotator->kernel, &frame->query, &visitor, &cause))
        return;
    if (annotator->kernel)
        report_miss(annotator, &cause);

    if (annotator->as_records) {
        start_record(annotator, cells);
        print_unanswered(&annotator->table, cells, &frame->query, cause.message);
    }
}

static void warn_of_joined_lines(struct annotator *annotator, struct text line)
{
    struct text after_frame = text_trim(text_skip(line, text_find(line, "+0x")));

    if (text_find(after_frame, "\r") < after_frame.size && is_new(annotator, "\r"))
        cli_say("line %" PRIu64
                ": a carriage return with no newline hides frames; tr can mend that",
                annotator->line_number);
}

void annotate_line(struct annotator *annotator, const struct line *line, uint64_t number,
                   const struct log_boot *boot)
{
    size_t ending = (size_t)(line->text.data + line->text.size - line->raw.data);
    struct log_frames frames;

    frames.count = 0;
    annotator->line_number = number;
    warn_of_joined_lines(annotator, line->text);

    if (!line->overlong)
        log_line_frames(&annotator->context, line->text, &frames);
    if (frames.count)
        follow_boot(annotator, boot);

    if (!annotator->as_records)
        buffer_add_text(output_buffer(), text_head(line->raw, ending));
    for (size_t i = 0; i < frames.count; i++)
        decode_frame(annotator, &frames.items[i]);
    if (!annotator->as_records)
        buffer_add_text(output_buffer(), text_skip(line->raw, ending));

    annotator->frame = NULL;
    output_end_record();
}

void annotator_finish(struct annotator *annotator)
{
    const struct kernel_request *request = &kaddr_settings.request;
    struct error error;

    if (!annotator->kernel_tried && (request->image || request->kallsyms) &&
        !(annotator->kernel = kernel_open(request, &error)))
        cli_fatal(&error);

    close_kernel(annotator);
    text_map_deinit(&annotator->said);
    free(annotator);
}
