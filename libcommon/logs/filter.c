/* How much of a log is held back, and for how long. */
#include "logs/filter.h"

#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "logs/words.h"

/* A batch ends at the first gap between stacks after its usual size, and anywhere at the most. */
#define USUAL_BYTES ((size_t)128 << 10)
#define MOST_BYTES ((size_t)16 << 20)
#define MOST_LINES (1 << 18)

/* A crash handler writes a line at a time, and a later frame may show an earlier one wrong. */
#define WAIT_MS 25
#define WAIT_FOR_WHOLE_STACK_MS 250
#define LONGEST_HOLD_SECONDS 2.0

/* Input that keeps coming this soon after an answer is from a coprocess that waits for each. */
#define PROMPT_REPLY_SECONDS 0.02
#define REPLIES_OF_A_COPROCESS 2

void log_filter_deinit(struct log_filter *filter)
{
    log_resolver_deinit(&filter->resolver);
    kernel_log_deinit(&filter->kernel);
    log_batch_deinit(&filter->batch);
    buffer_deinit(&filter->words);
    resolution_deinit(&filter->resolution);
    free(filter->entries.items);
}

static bool more_comes_soon(const struct log_filter *filter)
{
    struct pollfd input = {.fd = filter->descriptor, .events = POLLIN};
    unsigned keywords = filter->batch.keywords;

    if (filter->batch.lines.count == 0 || filter->prompt_replies >= REPLIES_OF_A_COPROCESS ||
        clock_seconds() - filter->held_since > LONGEST_HOLD_SECONDS)
        return false;

    return poll(&input, 1,
                keywords & (KEYWORD_WHOLE_STACK | KEYWORD_MAPS_FOLLOW) ? WAIT_FOR_WHOLE_STACK_MS
                                                                       : WAIT_MS) > 0;
}

static void before_wait(void *context)
{
    struct log_filter *filter = context;

    if (!more_comes_soon(filter)) {
        log_filter_rewrite(filter);
        filter->answered_at = clock_seconds();
    }
    if (filter->before_wait)
        filter->before_wait();
}

static void start_holding(struct log_filter *filter)
{
    filter->held_since = clock_seconds();

    if (filter->answered_at > 0)
        filter->prompt_replies = filter->held_since - filter->answered_at < PROMPT_REPLY_SECONDS
                                     ? filter->prompt_replies + 1
                                     : 0;
    filter->answered_at = 0;
}

static bool is_full(const struct log_batch *batch, const struct line *last, unsigned keywords)
{
    if (batch->bytes.size < USUAL_BYTES)
        return false;
    if (batch->bytes.size >= MOST_BYTES || batch->lines.count >= MOST_LINES)
        return true;

    /* A list of samples with no call chains has no gaps, and needs none. */
    return !(batch->keywords & (KEYWORD_MAPS_FOLLOW | KEYWORD_KERNEL_FACT)) &&
           (last->text.size == 0 || (!keywords && !log_is_indented(last->text)) ||
            batch->bytes.size >= 8 * USUAL_BYTES);
}

static void add_line(struct log_filter *filter, const struct line *line, uint64_t number)
{
    struct log_batch *batch = &filter->batch;
    unsigned keywords = line->overlong ? 0 : log_find_keywords(&batch->finder, line->text);

    if (batch->lines.count == 0 && !keywords && !filter->kernel_only &&
        !filter->resolver.mappings.inside_table) {
        log_scan_line(&filter->scanner, line->text, 0);
        if (!filter->kernel.decoder.record)
            buffer_add_text(filter->out, line->raw);
        if (filter->end_line)
            filter->end_line();
        return;
    }

    if (batch->lines.count == 0)
        start_holding(filter);

    log_batch_add(batch, line, number, keywords);
    if (is_full(batch, line, keywords))
        log_filter_rewrite(filter);
}

void log_filter_run(struct log_filter *filter, struct line_reader *reader)
{
    struct log_objects *objects = &filter->resolver.objects;
    struct stat status;
    struct line line;

    objects->log_written_ns = fstat(reader->descriptor, &status) == 0 && S_ISREG(status.st_mode)
                                  ? file_identity_of(&status).modified_ns
                                  : 0;
    filter->scanner = (struct log_scanner){objects->space || objects->file || filter->process,
                                           filter->return_addresses};
    filter->batch.finder.wants_numbers = filter->scanner.wants_bare;
    filter->descriptor = reader->descriptor;
    reader->before_wait = before_wait;
    reader->context = filter;

    while (line_reader_next(reader, &line))
        add_line(filter, &line, reader->number);

    log_filter_rewrite(filter);
    log_resolver_end_log(&filter->resolver);
    kernel_log_end(&filter->kernel);
}
