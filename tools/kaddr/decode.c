/*
 * kaddr --decode. A log tells its release and its slide after the lines that need them, so it is
 * scanned ahead: a file to its end, and a pipe as far as it can be read without waiting.
 */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "kaddr/annotate.h"
#include "kaddr/settings.h"

#define MOST_HELD_BYTES ((size_t)4 << 20)
#define MOST_HELD_LINES 65536

struct held_line {
    struct line line;
    uint64_t number;
};

struct decoder {
    struct annotator *annotator;
    struct log_boots boots;
    uint64_t scanned_lines;

    struct {
        struct held_line *items;
        size_t count, capacity;
    } held;
    struct arena held_text;
};

static void scan(struct decoder *decoder, const struct line *line, uint64_t number)
{
    if (number > decoder->scanned_lines && !line->overlong)
        log_boots_scan(&decoder->boots, line->text, number);
    decoder->scanned_lines = MAX_OF(decoder->scanned_lines, number);
}

static void scan_file(struct decoder *decoder, const struct line_reader *log)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    off_t start = lseek(log->descriptor, 0, SEEK_CUR);
    struct stat status;
    struct error error;
    struct line line;

    line_reader_init(&reader, log->descriptor, log->name);

    /* /proc/kmsg passes for an empty file, but never ends, and gives each line only once. */
    if (start < 0 || fstat(log->descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0)
        return;

    while (line_reader_next(&reader, &line))
        scan(decoder, &line, reader.number);

    if (lseek(log->descriptor, start, SEEK_SET) < 0) {
        error_set_errno(&error, log->name);
        cli_fatal(&error);
    }
}

static void release_lines(struct decoder *decoder)
{
    for (size_t i = 0; i < decoder->held.count; i++) {
        const struct held_line *held = &decoder->held.items[i];
        struct log_boot boot = log_boot_at(&decoder->boots, held->number);

        annotate_line(decoder->annotator, &held->line, held->number, &boot);
    }

    decoder->held.count = 0;
    arena_deinit(&decoder->held_text);
}

static void before_wait(void *context)
{
    release_lines(context);
    output_flush();
}

static void hold(struct decoder *decoder, const struct line *line, uint64_t number)
{
    struct text raw = arena_copy(&decoder->held_text, line->raw);
    struct text text = {raw.data + (line->text.data - line->raw.data), line->text.size};

    *ARRAY_PUSH(&decoder->held) = (struct held_line){{text, raw, line->overlong}, number};
    if (decoder->held_text.total > MOST_HELD_BYTES || decoder->held.count == MOST_HELD_LINES)
        release_lines(decoder);
}

void decode_log(const char *path)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct decoder decoder = {0};
    struct error error;
    struct line line;

    input_open_log(&reader, path);
    reader.before_wait = before_wait;
    reader.after_wait = refresh_command_context;
    reader.context = &decoder;
    decoder.annotator = annotator_create();
    scan_file(&decoder, &reader);

    while (line_reader_next(&reader, &line)) {
        scan(&decoder, &line, reader.number);
        hold(&decoder, &line, reader.number);
    }

    release_lines(&decoder);
    annotator_finish(decoder.annotator);
    log_boots_deinit(&decoder.boots);
    free(decoder.held.items);

    if (!line_reader_check(&reader, &error))
        cli_fatal(&error);
}
