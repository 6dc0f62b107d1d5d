/* kaddr --decode. */
#include "arch/disassembly.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/log_options.h"
#include "common/lookup_options.h"
#include "kaddr/records.h"
#include "kaddr/settings.h"

static void print_record(void *table, const struct kernel_record *record)
{
    struct cell cells[KADDR_COLUMN_COUNT] = {0};

    cells[KADDR_INPUT] = cell_text(text_trim(record->entry->frame.text));
    cells[KADDR_LOG_LINE] = cell_number(record->entry->line_number);
    cells[KADDR_RELIABLE] =
        cell_json(text_of(record->entry->frame.is_unreliable ? "false" : "true"));

    if (record->answer)
        print_answer(table, cells, record->answer);
    else
        print_unanswered(table, cells, &record->entry->frame.query, record->cause);
}

void decode_log(const char *path)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    CLEANUP(log_filter_deinit) struct log_filter filter = {.kernel_only = true};
    struct kernel_decoder *decoder = &filter.kernel.decoder;
    struct table table;
    struct error error;

    set_up_log_filter(&filter);
    filter.kernel.is_expected = true;
    decoder->request = kaddr_settings.request;
    decoder->full_paths = kaddr_settings.full_paths;

    input_open_log(&reader, path);
    reader.after_wait = refresh_command_context;

    if (table_wanted()) {
        decoder->record = print_record;
        decoder->context = &table;
        table_init(&table, kaddr_columns, "log_line,place,module,function,location",
                   "log_line," PLACE_KEYS ",reliable");
    } else if (kaddr_settings.disassemble) {
        filter.kernel.list_code = disassemble_fault;
    }

    if (!kernel_log_scan_file(&filter.kernel, &reader, &error))
        cli_fatal(&error);
    log_filter_run(&filter, &reader);

    if (decoder->lacks_lines)
        cli_raise_status(STATUS_UNANSWERED);
    if (decoder->lacks_kernel)
        cli_raise_status(STATUS_UNUSABLE);
    if (!kernel_decoder_check(decoder, &error) || !line_reader_check(&reader, &error))
        cli_fatal(&error);
}
