#include "logs/kernel_decoder.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/report.h"
#include "base/setting.h"

#define MOST_MESSAGES_KEPT 4096

bool log_message_is_new(struct kernel_decoder *decoder, const char *message)
{
    if (text_map_find(&decoder->given_messages, text_of(message)))
        return false;
    if (decoder->given_messages.count < MOST_MESSAGES_KEPT)
        text_map_insert(&decoder->given_messages, text_of(message));
    return true;
}

/* The kernel */

static bool is_same_kernel(const struct log_boot *a, const struct log_boot *b)
{
    return text_is(text_of(a->release), b->release) && text_is(text_of(a->build_id), b->build_id) &&
           a->has_slide == b->has_slide && a->slide == b->slide;
}

static void close_kernel(struct kernel_decoder *decoder)
{
    kernel_close_pointee(&decoder->kernel);
    kernel_match_deinit(&decoder->match);
    free(take_pointer(&decoder->source_prefix));
    free(take_pointer(&decoder->only_image));
}

static struct kernel *open_kernel(const struct kernel_decoder *decoder, const char *image,
                                  struct error *error)
{
    struct kernel_request request = decoder->request;
    const struct log_boot *boot = &decoder->boot;

    request.image = image;
    request.release = decoder->any_release && image ? NULL : boot->release;
    request.build_id = boot->build_id;
    request.logged_base = boot->base;

    if (!request.has_slide && boot->has_slide) {
        request.has_slide = request.slide_is_logged = true;
        request.slide = boot->slide;
    }

    AUTO_KERNEL struct kernel *kernel =
        (decoder->open ? decoder->open : kernel_open)(&request, error);

    if (kernel && request.image && !kernel_check_symbols(kernel, error))
        return NULL;
    return take_pointer(&kernel);
}

/* A log that names no kernel is tried against the only vmlinux under the debug folders. */
static struct kernel *open_only_kernel(struct kernel_decoder *decoder,
                                       const struct kernel_entry *entries, size_t count)
{
    const struct kernel_request *request = &decoder->request;
    struct error ignored;

    if (request->image || request->kallsyms || request->dump || decoder->boot.build_id ||
        (decoder->boot.release && !decoder->any_release) ||
        !(decoder->only_image = kernel_only_image(request->context)))
        return NULL;

    AUTO_KERNEL struct kernel *kernel = open_kernel(decoder, decoder->only_image, &ignored);

    for (size_t i = 0; kernel && i < count; i++)
        kernel_match_add(&decoder->match, kernel, &entries[i]);

    const char *mismatch = kernel_match_mismatch(&decoder->match, (struct text){0});

    if (decoder->match.matching && (!mismatch || decoder->any_release))
        return take_pointer(&kernel);

    if (mismatch)
        report_warning("%s: not used: %s", decoder->only_image, mismatch);
    kernel_close_pointee(&kernel);
    close_kernel(decoder);
    return NULL;
}

static void open_boot(struct kernel_decoder *decoder, const struct kernel_entry *entries,
                      size_t count)
{
    close_kernel(decoder);
    decoder->kernel_tried = decoder->has_boot = true;
    decoder->kernel = open_only_kernel(decoder, entries, count);
    if (!decoder->kernel)
        decoder->kernel = open_kernel(decoder, decoder->request.image, &decoder->no_kernel);

    /* The log is still copied: whoever watches it needs it more than our message. */
    if (!decoder->kernel && log_message_is_new(decoder, decoder->no_kernel.message))
        decoder->say(LOG_FAULT, &decoder->no_kernel);
    if (!decoder->kernel)
        decoder->lacks_kernel |= decoder->no_kernel.code != KERNEL_OTHER_RELEASE;
    else if (!decoder->record && !decoder->full_paths)
        decoder->source_prefix = kernel_source_prefix(decoder->kernel);
}

void kernel_decoder_add_boot(struct kernel_decoder *decoder, const struct log_boot *boot,
                             const struct kernel_entry *entries, size_t count)
{
    bool is_open = decoder->has_boot && is_same_kernel(&decoder->boot, boot);

    decoder->boot = *boot;
    if (!is_open)
        open_boot(decoder, entries, count);

    kernel_match_trim(&decoder->match, decoder->request.context->epoch);
    for (size_t i = 0; decoder->kernel && i < count; i++)
        kernel_match_add(&decoder->match, decoder->kernel, &entries[i]);
}

/* False when the slide is only a default. */
static bool knows_slide(const struct kernel_decoder *decoder)
{
    const struct kernel_request *request = &decoder->request;

    if (request->has_slide)
        return true;
    if (decoder->boot.has_slide)
        return !decoder->boot.slide_is_assumed;
    return request->kallsyms || request->dump || request->context->settings.root;
}

static void warn_of_assumed_slide(struct kernel_decoder *decoder)
{
    const char *source = decoder->boot.has_slide ? "of the panic before them"
                         : decoder->request.image || decoder->only_image ? "0"
                                                                         : "of the running kernel";

    if (log_message_is_new(decoder, source))
        report_warning("line %" PRIu64
                       ": bare addresses are read with the slide %s; for another boot, "
                       "give %s",
                       decoder->entry->line_number, source, setting_name(SETTING_SLIDE));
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

static void add_function(struct kernel_decoder *decoder, struct buffer *out,
                         const struct frame *frame)
{
    struct text source = without_prefix(frame->source, decoder->source_prefix);

    if (frame->function.data) {
        escape_text(out, log_shown_name(decoder->naming, frame->function));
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
    struct text logged = decoder->entry->frame.query.name;
    bool is_renamed = !logged.data || !text_equal(symbol, logged);
    size_t all = answer->resolution->frame_count;
    size_t count = decoder->naming.no_inlines ? MIN_OF(all, 1) : all;
    const struct frame *frames = answer->resolution->frames + (all - count);

    if (!is_renamed && count == 0)
        return;

    buffer_add_string(out, decoder->shown_count++ ? " or (" : " (");

    if (is_renamed) {
        escape_text(out, log_shown_name(decoder->naming, symbol));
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

static void add_rewritten(struct kernel_decoder *decoder, const struct kernel_answer *answer)
{
    struct log_answer layout = *decoder->layout;

    layout.resolution = answer->resolution;
    layout.vaddr = answer->symbol_offset;
    log_write_answer(decoder->out, &layout);
}

static void give_record(const struct kernel_decoder *decoder, const struct kernel_answer *answer,
                        const char *cause)
{
    decoder->record(decoder->context, &(struct kernel_record){decoder->entry, answer, cause});
}

static void visit(void *context, const struct kernel_answer *found)
{
    struct kernel_decoder *decoder = context;
    struct kernel_answer answer = *found;
    struct error error;

    if (!kernel_answer_matches(decoder->entry, found))
        return;
    if (!decoder->entry->frame.query.name.data && !knows_slide(decoder) &&
        !decoder->uses_inferred_slide)
        warn_of_assumed_slide(decoder);

    if (answer.lacks_lines) {
        kernel_explain_no_lines(decoder->kernel, answer.module, &error);
        if (log_message_is_new(decoder, error.message))
            report_warning("%s", error.message);
    }

    /* A frame that the log already names gains nothing without a source line. */
    if (answer.lacks_lines && decoder->entry->frame.query.name.data) {
        answer.problem = error.message;
        decoder->lacks_lines = true;
    }

    if (decoder->uses_inferred_slide)
        answer.address = decoder->entry->frame.query.address;

    if (decoder->record)
        give_record(decoder, &answer, NULL);
    else if (decoder->layout)
        add_rewritten(decoder, &answer);
    else
        add_note(decoder, &answer);
}

static void report_miss(struct kernel_decoder *decoder, const struct error *cause)
{
    const struct kernel_entry *entry = decoder->entry;
    struct error error;

    /* An error with a code is about a file, and is given once however many frames it costs. */
    if (cause->code) {
        if (log_message_is_new(decoder, cause->message))
            decoder->say(LOG_FAULT, cause);
        return;
    }

    kernel_entry_explain(entry, cause->message, &error);

    /* A profile has the same few faults over and over. */
    if (!entry->traced || log_message_is_new(decoder, cause->message))
        decoder->say(LOG_MISS, &error);
}

/* Fails, with the reason, when the frame must not be answered from this kernel. */
static bool check_match(struct kernel_decoder *decoder, const struct kernel_check *check,
                        struct error *cause)
{
    const struct kernel_entry *entry = decoder->entry;
    const struct kernel_query *query = &entry->frame.query;
    const char *mismatch = kernel_match_mismatch(&decoder->match, query->module);
    bool is_proven =
        query->module.data ? query->module_build_id.size : decoder->boot.build_id != NULL;

    if (mismatch && !is_proven && !decoder->any_release && !kernel_name_is_generated(query->name)) {
        error_set(cause, EINVAL, "%s; %s answers the frames that fit", mismatch,
                  setting_name(SETTING_ANY_RELEASE));
        return false;
    }
    if (check->answers && !check->matching)
        return FAIL(cause, "does not fit the code there; is it the wrong kernel?");
    if (check->matching > 1 && decoder->layout)
        return FAIL(cause, "several functions have this name");
    return true;
}

/* A profile's named frames show the slide for its bare ones. */
static struct kernel_query query_with_inferred_slide(struct kernel_decoder *decoder)
{
    struct kernel_query query = decoder->entry->frame.query;
    struct error ignored;
    uint64_t slide;

    decoder->uses_inferred_slide = !query.name.data && decoder->match.has_slide &&
                                   !knows_slide(decoder) &&
                                   kernel_slide(decoder->kernel, &slide, &ignored);
    if (decoder->uses_inferred_slide)
        query.address += slide - decoder->match.slide;
    return query;
}

bool kernel_decoder_is_kernel_stack(struct kernel_decoder *decoder,
                                    const struct kernel_entry *stack, size_t count)
{
    size_t fits = 0;
    size_t mismatches = 0;

    for (size_t i = 0; decoder->kernel && i < count; i++) {
        const struct kernel_check *check =
            kernel_match_add(&decoder->match, decoder->kernel, &stack[i]);

        fits += check->matching > 0;
        mismatches += check->is_known && !check->matching;
    }
    return 2 * fits > count && mismatches * MATCHES_PER_BAD_FRAME < fits;
}

void kernel_decode_frame(struct kernel_decoder *decoder, const struct kernel_entry *entry,
                         const struct log_answer *layout, struct buffer *out)
{
    struct kernel_visitor visitor = {visit, decoder, !decoder->record || !knows_slide(decoder)};
    struct error cause;

    decoder->entry = entry;
    decoder->layout = layout;
    decoder->out = out;
    decoder->shown_count = 0;

    if (!decoder->kernel) {
        if (decoder->record)
            give_record(decoder, NULL, decoder->no_kernel.message);
        return;
    }

    struct kernel_check *check = kernel_match_add(&decoder->match, decoder->kernel, entry);

    if (check->adds_nothing)
        return;

    struct kernel_query query = query_with_inferred_slide(decoder);
    size_t size_before = out->size;

    if (!(check_match(decoder, check, &cause) &&
          kernel_lookup(decoder->kernel, &query, &visitor, &cause))) {
        report_miss(decoder, &cause);
        if (decoder->record)
            give_record(decoder, NULL, cause.message);
    }

    check->adds_nothing = entry->traced && !decoder->record &&
                          out->size - size_before <= (layout ? layout->frame->text.size : 0) &&
                          query.name.data;
}

bool kernel_decoder_check(struct kernel_decoder *decoder, struct error *error)
{
    const struct kernel_request *request = &decoder->request;

    if (decoder->kernel_tried || request->dump || !(request->image || request->kallsyms))
        return true;

    AUTO_KERNEL struct kernel *kernel = kernel_open(request, error);

    return kernel != NULL;
}

void kernel_decoder_deinit(struct kernel_decoder *decoder)
{
    close_kernel(decoder);
    text_map_deinit(&decoder->given_messages);
}
