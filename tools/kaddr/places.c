/* kaddr with addresses, names and NAME+0xOFFSET/0xSIZE. */
#include "cli/input.h"
#include "cli/messages.h"
#include "common/lookup_options.h"
#include "kaddr/records.h"
#include "kaddr/settings.h"

struct job {
    struct table table;
    struct input_item item;
    bool complained; /* about this item */
};

static void complain(struct job *job, const char *cause)
{
    struct error error;

    input_reject(&job->item, cause, &error);
    if (!job->complained)
        cli_miss(&error);
    job->complained = true;
}

static void visit(void *context, const struct kernel_answer *answer)
{
    struct job *job = context;
    struct cell cells[KADDR_COLUMN_COUNT] = {[KADDR_INPUT] = cell_text(job->item.text)};

    if (answer->problem)
        complain(job, answer->problem);
    print_answer(&job->table, cells, answer);
}

static void look_up(struct job *job, struct kernel *kernel)
{
    struct cell cells[KADDR_COLUMN_COUNT] = {0};
    struct kernel_query query;
    struct error cause;
    struct error error;

    cells[KADDR_INPUT] = cell_text(text_head(job->item.text, LONGEST_ECHO));
    job->complained = false;

    if (!query_parse(job->item.text, &query, &cause) || job->item.overlong) {
        input_reject(&job->item, cause.message, &error);
        cli_fail(&error);
        print_unanswered(&job->table, cells, &(struct kernel_query){0}, error.message);
        return;
    }

    query.is_return = kaddr_settings.return_addresses && (query.has_address || query.has_offset);

    if (!kernel_lookup(kernel, &query, &(struct kernel_visitor){visit, job}, &cause)) {
        complain(job, cause.message);
        print_unanswered(&job->table, cells, &query, cause.message);
    }
}

void look_up_places(struct kernel *kernel, struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    struct job job = {0};
    struct error error;

    input_init(&input, operands, 0);
    input.reader.after_wait = refresh_command_context;
    if (!kernel_check_symbols(kernel, &error))
        cli_fatal(&error);

    table_init(&job.table, kaddr_columns, "address,place,module,function,location", PLACE_KEYS);
    while (input_next(&input, &job.item))
        look_up(&job, kernel);
}
