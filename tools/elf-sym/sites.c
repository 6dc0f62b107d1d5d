/* elf-sym --sites: from a function, a line or a probe to every place where it is. */
#include "sites/sites.h"

#include <stdlib.h>

#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "elf-sym/answer.h"
#include "elf-sym/settings.h"

#define SITE_KEYS "input,kind,path,build_id,vaddr,section,offset,symbol,symbol_offset,copies"
#define PROBE_KEYS "provider,probe,arguments,semaphore"

struct job {
    struct module *module;
    struct table table;
    struct resolution *resolution;
    bool told_shortfall;
};

static void job_init(struct job *job)
{
    *job = (struct job){open_named_module(), .resolution = must_calloc(1, sizeof *job->resolution)};

    const struct elf_layout *layout = module_layout(job->module);
    struct error error;

    table_init(&job->table, answer_columns,
               layout->type == ET_REL ? "kind,section,vaddr,offset,place,function,location"
                                      : "kind,vaddr,offset,place,function,location",
               SITE_KEYS "," PROBE_KEYS ",frames");

    if (table_shows(&job->table, COLUMN_OFFSET) && !layout_check_offsets(layout, &error))
        cli_say("%s: %s", module_path(job->module), error.message);
}

static void job_deinit(struct job *job)
{
    resolution_deinit(job->resolution);
    free(job->resolution);
    module_release(job->module);
}

static struct cell semaphore_cell(const struct job *job, const struct site *site)
{
    const struct elf_layout *layout = module_layout(job->module);
    struct error error;
    uint64_t offset;

    if (site->kind != SITE_IS_USDT)
        return (struct cell){0};
    if (site->semaphore && layout_vaddr_to_offset(layout, site->semaphore, &offset, &error))
        return cell_hex(offset);

    if (site->semaphore && !layout->offsets_rewritten)
        cli_say("%s: the semaphore of %.*s: %s", module_path(job->module), TEXT_ARGS(site->probe),
                error.message);
    return job->table.json ? cell_json(text_of("null")) : (struct cell){0};
}

static void print_site(const struct job *job, struct text input, const struct site *site)
{
    struct resolution *resolution = job->resolution;
    struct error error;
    struct cell cells[ANSWER_COLUMN_COUNT] = {
        [COLUMN_INPUT] = cell_text(input),
        [COLUMN_KIND] = cell_string(site_kind_name(site->kind)),
        [COLUMN_COPIES] = cell_number(site->copies),
        [COLUMN_PROVIDER] = cell_text(site->provider),
        [COLUMN_PROBE] = cell_text(site->probe),
        [COLUMN_ARGUMENTS] = cell_text(site->arguments),
        [COLUMN_SEMAPHORE] = semaphore_cell(job, site),
    };

    if (!site_resolve(job->module, site, resolution, &error))
        cli_fatal(&error);

    /* A frame is a line of text, and each line is to be one probe. */
    if (!job->table.json && !frame_settings.no_inlines)
        resolution->frame_count = MIN_OF(resolution->frame_count, 1);

    answer_set_module(cells, job->module);
    answer_set_vaddr(&job->table, cells, job->module, site->vaddr);
    add_resolved_record(&job->table, output_buffer(), cells, resolution, site->vaddr);
    output_end_record();
}

static void tell_shortfall(struct job *job)
{
    const char *shortfall = sites_shortfall(job->module);

    if (shortfall && !job->told_shortfall && !command_context.settings.symbols_only)
        cli_say("%s: %s", module_path(job->module), shortfall);
    job->told_shortfall = true;
}

static void answer(struct job *job, const struct input_item *item)
{
    CLEANUP(site_list_deinit) struct site_list list = {0};
    struct cell cells[ANSWER_COLUMN_COUNT] = {0};
    struct site_spec spec;
    struct error error;

    if (site_spec_parse(item->text, &spec, &list.remark) && !item->overlong) {
        if (!sites_find(job->module, &spec, &list, &error))
            cli_fatal(&error);
        if (spec.form == SPEC_FUNCTION)
            tell_shortfall(job);
    }

    input_reject(item, list.remark.message, &error);
    error_prefix(&error, module_path(job->module));

    if (list.count == 0) {
        answer_set_module(cells, job->module);
        answer_reject(&job->table, cells, item, &error);
    } else if (list.remark.message[0]) {
        cli_say("%s", error.message);
    }

    for (size_t i = 0; i < list.count; i++)
        print_site(job, item->text, &list.items[i]);
}

void find_sites(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(job_deinit) struct job job;
    struct input_item item;

    input_init(&input, operands, 0);
    input.reader.after_wait = refresh_command_context;
    job_init(&job);

    while (input_next(&input, &item))
        answer(&job, &item);
}
