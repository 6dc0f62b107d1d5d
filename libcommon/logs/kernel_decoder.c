#include "logs/kernel_decoder.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "base/escape.h"
#include "base/short_name.h"

#define LONGEST_ECHO 256

static bool is_new(struct kernel_decoder *decoder, const char *message)
{
    return (*text_map_insert(&decoder->said, text_of(message)))++ == 0;
}

__attribute__((format(printf, 2, 3))) static void remark(const struct kernel_decoder *decoder,
                                                         const char *format, ...)
{
    struct error message = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message.message, sizeof message.message, format, arguments);
    va_end(arguments);
    decoder->say(LOG_REMARK, &message);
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

static void close_kernel(struct kernel_decoder *decoder)
{
    kernel_close_pointee(&decoder->kernel);
    free(take_pointer(&decoder->source_prefix));
}

static struct kernel *open_kernel(struct kernel_request request, const struct log_boot *boot,
                                  struct error *error)
{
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

static void follow_boot(struct kernel_decoder *decoder, const struct log_boot *boot)
{
    bool is_open = decoder->kernel_tried && is_same_kernel(&decoder->boot, boot);

    decoder->boot = *boot;
    if (is_open)
        return;

    close_kernel(decoder);
    decoder->kernel = open_kernel(decoder->request, boot, &decoder->no_kernel);
    decoder->kernel_tried = true;

    /* The log is still copied: whoever watches it needs it more than our message. */
    if (!decoder->kernel && is_new(decoder, decoder->no_kernel.message))
        decoder->say(LOG_FAULT, &decoder->no_kernel);
    if (!decoder->kernel)
        decoder->lacks_kernel = true;
    else if (!decoder->record && !decoder->full_paths)
        decoder->source_prefix = kernel_source_prefix(decoder->kernel);
}

/* False when only the lack of anything better says where the kernel lay. */
static bool knows_slide(const struct kernel_decoder *decoder)
{
    const struct kernel_request *request = &decoder->request;

    if (request->has_slide)
        return true;
    if (decoder->boot.has_slide)
        return !decoder->boot.slide_is_assumed;
    return request->kallsyms || request->context->settings.root;
}

static void warn_of_assumed_slide(struct kernel_decoder *decoder)
{
    const char *source = decoder->boot.has_slide  ? "of the panic before them"
                         : decoder->request.image ? "0"
                                                  : "of the running kernel";

    if (is_new(decoder, source))
        remark(decoder,
               "line %" PRIu64 ": bare addresses are read with the slide %s; for another boot, "
               "give --slide",
               decoder->line_number, source);
}

/* Answers */

static struct text shown_name(const struct kernel_decoder *decoder, struct text name)
{
    if (decoder->no_demangle)
        return name;
    return decoder->short_names ? demangle_short(name) : demangle(name);
}

static struct text without_prefix(struct text source, const char *prefix)
{
    if (!prefix || text_take_prefix(&source, prefix))
        return source;

    /* The assembler is not told to shorten its paths as the compiler is. */
    size_t folder = text_find(source, "/arch/");

    return folder < source.size && text_ends_with(source, ".S") ? text_skip(source, folder + 1)
                                                                : source;
}

static void add_function(struct kernel_decoder *decoder, struct buffer *out,
                         const struct frame *frame)
{
    struct text source = without_prefix(frame->source, decoder->source_prefix);

    if (frame->function.data) {
        escape_text(out, shown_name(decoder, frame->function));
        buffer_add_char(out, ' ');
    }

    buffer_add_string(out, "at ");
    escape_text(out, source.data ? source : text_of("??"));
    if (frame->line)
        buffer_format(out, ":%" PRIu32, frame->line);
}

/* " (inner at a.h:3, inlined in outer at b.c:5)", after the place if the log does not have it. */
static void add_note(struct kernel_decoder *decoder, const struct kernel_answer *answer)
{
    struct buffer *out = decoder->out;
    struct text symbol = answer->resolution->symbol.name;
    struct text logged = decoder->frame->query.name;
    bool is_renamed = !logged.data || !text_equal(symbol, logged);
    size_t all = answer->resolution->frame_count;
    size_t count = decoder->no_inlines ? MIN_OF(all, 1) : all;
    const struct frame *frames = answer->resolution->frames + (all - count);

    if (!is_renamed && count == 0)
        return;

    buffer_add_string(out, decoder->shown_count++ ? " or (" : " (");

    if (is_renamed) {
        escape_text(out, shown_name(decoder, symbol));
        buffer_format(out, "+0x%" PRIx64, answer->symbol_offset);
        if (answer->module)
            buffer_format(out, " [%s]", answer->module);
    }

    for (size_t i = 0; i < count; i++) {
        buffer_add_string(out, i ? ", inlined in " : is_renamed ? ": " : "");
        add_function(decoder, out, &frames[i]);
    }
    buffer_add_char(out, ')');
}

static void give_record(const struct kernel_decoder *decoder, const struct kernel_answer *answer,
                        const char *cause)
{
    decoder->record(decoder->context,
                    &(struct kernel_record){decoder->frame, decoder->line_number, answer, cause});
}

static void visit(void *context, const struct kernel_answer *found)
{
    struct kernel_decoder *decoder = context;
    struct kernel_answer answer = *found;
    struct error error;

    if (!decoder->frame->query.name.data && !knows_slide(decoder))
        warn_of_assumed_slide(decoder);

    if (answer.lacks_lines) {
        kernel_explain_no_lines(decoder->kernel, answer.module, &error);
        if (is_new(decoder, error.message))
            remark(decoder, "%s", error.message);
    }

    /* For a bare address a name is an answer. For a name it is not. */
    if (answer.lacks_lines && decoder->frame->query.name.data) {
        answer.problem = error.message;
        decoder->lacks_lines = true;
    }

    if (decoder->record)
        give_record(decoder, &answer, NULL);
    else
        add_note(decoder, &answer);
}

static void report_miss(struct kernel_decoder *decoder, const struct error *cause)
{
    struct error error;

    /* A missing file is one fault, however many frames it costs. */
    if (cause->code) {
        if (is_new(decoder, cause->message))
            decoder->say(LOG_FAULT, cause);
        return;
    }

    error_set(&error, 0, "line %" PRIu64 ": %.*s: %s", decoder->line_number,
              TEXT_ARGS(text_head(decoder->frame->text, LONGEST_ECHO)), cause->message);
    decoder->say(LOG_MISS, &error);
}

static void decode_frame(struct kernel_decoder *decoder, const struct kernel_frame *frame)
{
    struct kernel_visitor visitor = {visit, decoder, !decoder->record || !knows_slide(decoder)};
    struct error cause = decoder->no_kernel;

    decoder->frame = frame;
    decoder->shown_count = 0;

    if (decoder->kernel && kernel_lookup(decoder->kernel, &frame->query, &visitor, &cause))
        return;
    if (decoder->kernel)
        report_miss(decoder, &cause);

    if (decoder->record)
        give_record(decoder, NULL, cause.message);
}

static void warn_of_joined_lines(struct kernel_decoder *decoder, struct text line)
{
    struct text after_frame = text_trim(text_skip(line, text_find(line, "+0x")));

    if (text_find(after_frame, "\r") < after_frame.size && is_new(decoder, "\r"))
        remark(decoder,
               "line %" PRIu64 ": a carriage return with no newline hides frames; tr can mend that",
               decoder->line_number);
}

void kernel_decode_line(struct kernel_decoder *decoder, const struct line *line, uint64_t number,
                        const struct log_boot *boot, struct buffer *out)
{
    size_t ending = (size_t)(line->text.data + line->text.size - line->raw.data);
    struct kernel_frames frames;

    frames.count = 0;
    decoder->out = out;
    decoder->line_number = number;
    warn_of_joined_lines(decoder, line->text);

    if (!line->overlong)
        kernel_line_frames(&decoder->trace, line->text, &frames);
    if (frames.count)
        follow_boot(decoder, boot);

    if (!decoder->record)
        buffer_add_text(out, text_head(line->raw, ending));
    for (size_t i = 0; i < frames.count; i++)
        decode_frame(decoder, &frames.items[i]);
    if (!decoder->record)
        buffer_add_text(out, text_skip(line->raw, ending));

    decoder->frame = NULL;
}

bool kernel_decoder_check(struct kernel_decoder *decoder, struct error *error)
{
    const struct kernel_request *request = &decoder->request;

    if (decoder->kernel_tried || !(request->image || request->kallsyms))
        return true;

    AUTO_KERNEL struct kernel *kernel = kernel_open(request, error);

    return kernel != NULL;
}

void kernel_decoder_deinit(struct kernel_decoder *decoder)
{
    close_kernel(decoder);
    text_map_deinit(&decoder->said);
}
