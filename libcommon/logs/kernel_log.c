#include "logs/kernel_log.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_HELD_BYTES ((size_t)4 << 20)
#define MOST_HELD_LINES 65536

struct held_line {
    struct line line;
    uint64_t number;
};

static void scan(struct kernel_log *log, const struct line *line, uint64_t number)
{
    if (number > log->scanned_lines && !line->overlong)
        log_boots_scan(&log->boots, line->text, number);
    log->scanned_lines = MAX_OF(log->scanned_lines, number);
}

bool kernel_log_scan_file(struct kernel_log *log, const struct line_reader *source,
                          struct error *error)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    off_t start = lseek(source->descriptor, 0, SEEK_CUR);
    struct stat status;
    struct line line;

    line_reader_init(&reader, source->descriptor, source->name);

    /* /proc/kmsg passes for an empty file, but never ends, and gives each line only once. */
    if (start < 0 || fstat(source->descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0)
        return true;

    while (line_reader_next(&reader, &line))
        scan(log, &line, reader.number);

    return lseek(source->descriptor, start, SEEK_SET) >= 0 || FAIL_ERRNO(error, source->name);
}

void kernel_log_flush(struct kernel_log *log)
{
    for (size_t i = 0; i < log->held.count; i++) {
        const struct held_line *held = &log->held.items[i];
        struct log_boot boot = log_boot_at(&log->boots, held->number);

        kernel_decode_line(&log->decoder, &held->line, held->number, &boot, log->out);
        log->end_line();
    }

    log->held.count = 0;
    arena_deinit(&log->held_text);
}

void kernel_log_add(struct kernel_log *log, const struct line *line, uint64_t number)
{
    struct text raw = arena_copy(&log->held_text, line->raw);
    struct text text = {raw.data + (line->text.data - line->raw.data), line->text.size};

    scan(log, line, number);
    *ARRAY_PUSH(&log->held) = (struct held_line){{text, raw, line->overlong}, number};
    if (log->held_text.total > MOST_HELD_BYTES || log->held.count == MOST_HELD_LINES)
        kernel_log_flush(log);
}

void kernel_log_deinit(struct kernel_log *log)
{
    kernel_decoder_deinit(&log->decoder);
    log_boots_deinit(&log->boots);
    arena_deinit(&log->held_text);
    free(log->held.items);
}
