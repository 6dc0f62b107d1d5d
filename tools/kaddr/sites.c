/* kaddr --sites: from a function or a line to every place for a kprobe. */
#include "kernel/sites.h"

#include "cli/input.h"
#include "cli/messages.h"
#include "common/lookup_options.h"
#include "kaddr/records.h"
#include "kaddr/settings.h"

struct job {
    struct table table;
    struct input_item item;
};

static void visit(void *context, const struct site *site, const struct kernel_answer *answer)
{
    struct job *job = context;
    struct resolution *resolution = answer->resolution;
    struct cell cells[KADDR_COLUMN_COUNT] = {
        [KADDR_INPUT] = cell_text(job->item.text),
        [KADDR_KIND] = cell_string(site_kind_name(site->kind)),
        [KADDR_COPIES] = cell_number(site->copies),
    };

    /* A frame is a line of text, and each line is to be one probe. */
    if (!job->table.json && !frame_settings.no_inlines)
        resolution->frame_count = MIN_OF(resolution->frame_count, 1);
    print_answer(&job->table, cells, answer);
}

static void find(struct job *job, struct kernel *kernel)
{
    struct cell cells[KADDR_COLUMN_COUNT] = {0};
    struct kernel_site_visitor visitor = {visit, job};
    struct error cause = {0};
    struct error error;
    bool found = !job->item.overlong && kernel_find_sites(kernel, job->item.text, &visitor, &cause);

    input_reject(&job->item, cause.message, &error);

    if (!found) {
        cells[KADDR_INPUT] = cell_text(text_head(job->item.text, LONGEST_ECHO));
        cli_fail(&error);
        print_unanswered(&job->table, cells, &(struct kernel_query){0}, error.message);
    } else if (cause.message[0]) {
        cli_say("%s", error.message);
    }
}

void print_sites(struct kernel *kernel, struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    struct job job = {0};
    struct error error;

    input_init(&input, operands, 0);
    input.reader.after_wait = refresh_command_context;
    if (!kernel_check_symbols(kernel, &error))
        cli_fatal(&error);

    table_init(&job.table, kaddr_columns, "kind,address,place,module,function,location",
               "input,kind,address,vaddr,module,section,symbol,symbol_offset,copies,frames");
    while (input_next(&input, &job.item))
        find(&job, kernel);
}
