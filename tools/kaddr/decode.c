/* kaddr --decode. */
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "kaddr/records.h"
#include "kaddr/settings.h"
#include "logs/kernel_log.h"

static void say(enum log_message kind, const struct error *message)
{
    if (kind == LOG_FAULT)
        cli_fail(message);
    else if (kind == LOG_MISS)
        cli_miss(message);
    else
        cli_say("%s", message->message);
}

static void print_record(void *table, const struct kernel_record *record)
{
    struct cell cells[KADDR_COLUMN_COUNT] = {0};

    cells[KADDR_INPUT] = cell_text(record->frame->text);
    cells[KADDR_LOG_LINE] = cell_number(record->line_number);
    cells[KADDR_RELIABLE] = cell_json(text_of(record->frame->is_unreliable ? "false" : "true"));

    if (record->answer)
        print_answer(table, cells, record->answer);
    else
        print_unanswered(table, cells, &record->frame->query, record->cause);
}

static void before_wait(void *log)
{
    kernel_log_flush(log);
    output_flush();
}

void decode_log(const char *path)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct table table;
    CLEANUP(kernel_log_deinit)
    struct kernel_log log = {
        .decoder = {kaddr_settings.request, kaddr_settings.full_paths, frame_settings.no_inlines,
                    frame_settings.no_demangle, frame_settings.short_names, say,
                    table_wanted() ? print_record : NULL, &table},
        .out = output_buffer(),
        .end_line = output_end_record,
    };
    struct error error;
    struct line line;

    input_open_log(&reader, path);
    reader.before_wait = before_wait;
    reader.after_wait = refresh_command_context;
    reader.context = &log;

    if (table_wanted())
        table_init(&table, kaddr_columns, "log_line,place,module,function,location",
                   "log_line," PLACE_KEYS ",reliable");
    if (!kernel_log_scan_file(&log, &reader, &error))
        cli_fatal(&error);

    while (line_reader_next(&reader, &line))
        kernel_log_add(&log, &line, reader.number);
    kernel_log_flush(&log);

    if (log.decoder.lacks_lines)
        cli_raise_status(STATUS_UNANSWERED);
    if (log.decoder.lacks_kernel)
        cli_raise_status(STATUS_UNUSABLE);
    if (!kernel_decoder_check(&log.decoder, &error) || !line_reader_check(&reader, &error))
        cli_fatal(&error);
}
