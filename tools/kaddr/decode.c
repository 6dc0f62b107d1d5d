/* kaddr --decode, and --log. */
#include <sys/mman.h>
#include <unistd.h>

#include "arch/disassembly.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/log_options.h"
#include "common/lookup_options.h"
#include "dump/dump.h"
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

/* The dump's kernel, until the decoder takes it. */
static struct kernel *open_dump;

static struct kernel *open_dumped_kernel(const struct kernel_request *request, struct error *error)
{
    if (open_dump && dump_serves(open_dump, request))
        return take_pointer(&open_dump);
    return dump_open_kernel(request->dump, request, error);
}

static void decode(struct line_reader *reader, struct kernel *dumped)
{
    CLEANUP(log_filter_deinit) struct log_filter filter = {.kernel_only = true};
    struct kernel_decoder *decoder = &filter.kernel.decoder;
    struct table table;
    struct error error;

    set_up_log_filter(&filter);
    filter.kernel.is_expected = true;
    decoder->request = kaddr_settings.request;
    decoder->full_paths = kaddr_settings.full_paths;

    decoder->open = dumped ? open_dumped_kernel : NULL;
    open_dump = dumped;
    reader->after_wait = refresh_command_context;

    if (table_wanted()) {
        decoder->record = print_record;
        decoder->context = &table;
        table_init(&table, kaddr_columns, "log_line,place,module,function,location",
                   "log_line," PLACE_KEYS ",reliable");
    } else if (kaddr_settings.disassemble) {
        filter.kernel.list_code = disassemble_fault;
    }

    if (!kernel_log_scan_file(&filter.kernel, reader, &error))
        cli_fatal(&error);
    log_filter_run(&filter, reader);
    kernel_close_pointee(&open_dump);

    if (decoder->lacks_lines)
        cli_raise_status(STATUS_UNANSWERED);
    if (decoder->lacks_kernel)
        cli_raise_status(STATUS_UNUSABLE);
    if (!kernel_decoder_check(decoder, &error) || !line_reader_check(reader, &error))
        cli_fatal(&error);
}

void decode_log(const char *path, struct kernel *dumped)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;

    input_open_log(&reader, path);
    decode(&reader, dumped);
}

void decode_dump_log(struct kernel *dumped)
{
    CLEANUP(buffer_deinit) struct buffer log = {0};
    CLEANUP(line_reader_deinit) struct line_reader reader;
    AUTO_CLOSE int copy = memfd_create("log", MFD_CLOEXEC);
    struct error error;
    bool is_whole = dump_log(dumped, &log, &error);

    line_reader_init(&reader, copy, kaddr_settings.request.dump);
    if (!is_whole && log.size == 0)
        cli_fatal(&error);
    if (!is_whole)
        cli_fail(&error);

    /* The decoder reads a file twice, to learn what a panic says last. */
    if (copy < 0 || !file_write_all(copy, log.data, log.size) || lseek(copy, 0, SEEK_SET) != 0) {
        error_set_errno(&error, "a copy of the log");
        cli_fatal(&error);
    }
    decode(&reader, dumped);
}
