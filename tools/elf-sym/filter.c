#include "elf-sym/filter.h"

#include <unistd.h>

#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/frame_cells.h"
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "elf-sym/settings.h"
#include "logs/filter.h"

static void before_wait(void *filter)
{
    log_filter_flush(filter, output_buffer());
    output_flush();
}

static void filter_log(struct log_filter *filter, const char *path)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct error error;
    struct line line;

    if (!line_reader_open(&reader, path, &error)) {
        cli_fail(&error);
        return;
    }

    reader.before_wait = before_wait;
    reader.after_wait = refresh_command_context;
    reader.context = filter;

    while (line_reader_next(&reader, &line)) {
        log_filter_line(filter, &line, output_buffer());
        output_end_record();
    }

    log_filter_flush(filter, output_buffer());
    log_modules_deinit(&filter->modules);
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
    CLEANUP(log_filter_deinit)
    struct log_filter filter = {
        .objects = {&command_context, space, file},
        .no_inlines = frame_settings.no_inlines,
        .no_demangle = frame_settings.no_demangle,
        .short_names = frame_settings.short_names,
        .return_addresses = sym_settings.return_addresses,
        .miss = cli_miss,
    };

    if (operands.count == 0)
        filter_log(&filter, "-");
    for (size_t i = 0; i < operands.count; i++)
        filter_log(&filter, operands.items[i]);
}
