#include "elf-sym/filter.h"

#include <unistd.h>

#include "cli/messages.h"
#include "cli/output.h"
#include "common/log_options.h"
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "elf-sym/answer.h"
#include "elf-sym/settings.h"

static void print_cells(const struct table *table, struct cell *cells,
                        const struct resolution *resolution, uint64_t vaddr)
{
    add_resolved_record(table, output_buffer(), cells, resolution, vaddr);
    output_end_record();
}

static void print_record(void *table, const struct log_record *record)
{
    const struct log_frame *frame = &record->entry->frame;
    struct cell cells[ANSWER_COLUMN_COUNT] = {0};

    cells[COLUMN_LOG_LINE] = cell_number(record->entry->piece->line->number);
    cells[COLUMN_FORM] = cell_string(frame->form->name);
    cells[COLUMN_INPUT] = cell_text(record->input);
    cells[COLUMN_ADDRESS] = cell_hex_if(frame->address, frame->address);
    cells[COLUMN_ERROR] = cell_string(record->cause);

    if (record->module) {
        answer_set_module(cells, record->module);
        answer_set_vaddr(table, cells, record->module, record->vaddr);
    } else if (frame->object.size) {
        cells[COLUMN_PATH] = cell_text(frame->object);
    }
    print_cells(table, cells, record->resolution, record->vaddr);
}

static void print_kernel_record(void *table, const struct kernel_record *record)
{
    const struct kernel_entry *entry = record->entry;
    const struct kernel_answer *answer = record->answer;
    struct cell cells[ANSWER_COLUMN_COUNT] = {0};

    cells[COLUMN_LOG_LINE] = cell_number(entry->line_number);
    cells[COLUMN_FORM] =
        cell_string(entry->traced ? entry->traced->frame.form->name : KERNEL_FORM_NAME);
    cells[COLUMN_INPUT] =
        cell_text(entry->traced ? log_entry_text(entry->traced) : entry->frame.text);
    cells[COLUMN_ADDRESS] =
        answer ? cell_hex_if(answer->has_address, answer->address)
               : cell_hex_if(entry->frame.query.has_address, entry->frame.query.address);
    cells[COLUMN_ERROR] = cell_string(answer ? answer->problem : record->cause);

    if (answer && answer->binary) {
        answer_set_module(cells, answer->binary);
        answer_set_vaddr(table, cells, answer->binary, answer->binary_vaddr);
    }
    print_cells(table, cells, answer ? answer->resolution : NULL,
                answer ? answer->symbol_offset : 0);
}

static void filter_log(struct log_filter *filter, const char *path)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct error error;

    if (!line_reader_open(&reader, path, &error)) {
        cli_fail(&error);
        return;
    }

    reader.after_wait = refresh_command_context;
    log_filter_run(filter, &reader);

    if (!line_reader_check(&reader, &error))
        cli_fail(&error);
}

void filter_logs(struct operands operands)
{
    if (operands.count == 0 && isatty(STDIN_FILENO))
        cli_usage_error("no input: give a log, a pipe, or - to paste one");

    AUTO_SPACE struct space *space = open_named_space(sym_settings.file);
    AUTO_MODULE struct module *file =
        sym_settings.file || sym_settings.build_id ? open_named_module() : NULL;
    AUTO_SPACE struct space *unmapped = space ? NULL : open_perf_map_alone();
    CLEANUP(log_filter_deinit)
    struct log_filter filter = {.resolver.objects = {.space = space, .file = file},
                                .process = space ? space : unmapped,
                                .return_addresses = sym_settings.return_addresses};
    struct kernel_decoder *decoder = &filter.kernel.decoder;
    struct table table;

    set_up_log_filter(&filter);
    if (file && log_object_of(&filter.resolver.objects, file)->is_kernel)
        decoder->request.image = module_path(file);

    if (table_wanted()) {
        answer_table_init(&table, "log_line", "log_line,form,address,path,build_id,vaddr,offset");
        filter.record = print_record;
        decoder->record = print_kernel_record;
        decoder->context = &table;
    }

    if (operands.count == 0)
        filter_log(&filter, "-");
    for (size_t i = 0; i < operands.count; i++)
        filter_log(&filter, operands.items[i]);

    if (file && !space && !decoder->request.image && filter.resolver.has_frames &&
        !filter.resolver.has_used_file)
        cli_say("%s: not used, since no frame was found to be in it", module_path(file));
    if (decoder->lacks_lines && !command_context.settings.symbols_only)
        cli_raise_status(STATUS_UNANSWERED);
}
