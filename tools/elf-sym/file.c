/* elf-sym -e FILE with vaddrs or offsets. Input that is already waiting is answered as a batch. */
#include <ctype.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "cli/batch.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "common/section_vaddr.h"
#include "elf-sym/answer.h"
#include "elf-sym/piped.h"
#include "elf-sym/settings.h"

/* An input's tag in the batch is what to take off it: 0 or 1. Or it is this. */
#define END_OF_STACK 2

struct job {
    struct module *module;
    const struct elf_layout *layout;
    const struct elf_section *base;
    struct table table;
    struct answer_worker *workers;
};

/* A return address may stand just past the end of its segment, so it is translated less one. */
static bool locate(const struct job *job, uint64_t typed, uint8_t adjustment, struct cell *cells,
                   uint64_t *vaddr, struct error *error)
{
    bool located = sym_settings.offsets
                       ? layout_offset_to_vaddr(job->layout, typed - adjustment, vaddr, error)
                       : vaddr_from_user(job->base, typed - adjustment, vaddr, error);

    if (located)
        answer_set_vaddr(&job->table, cells, job->module, *vaddr + adjustment);
    if (!located || sym_settings.offsets)
        cells[sym_settings.offsets ? COLUMN_OFFSET : COLUMN_VADDR] = cell_hex(typed);
    return located;
}

static void prepare(void *context, size_t count)
{
    const struct job *job = context;
    struct error error;

    if (!module_prepare(job->module, count, &error))
        cli_fatal(&error);
    prepare_shown_names(job->module);
}

static void try_answer(void *context, uint64_t typed, uint8_t tag, unsigned worker_number,
                       struct buffer *out)
{
    const struct job *job = context;
    struct answer_worker *worker = &job->workers[worker_number];
    struct error error;
    uint64_t vaddr;

    if (tag == END_OF_STACK)
        buffer_add_char(out, '\n');
    else if (locate(job, typed, tag, worker->cells, &vaddr, &error) &&
             module_try_symbolize(job->module, &worker->hint, vaddr, &worker->resolution) &&
             resolution_is_known(&worker->resolution))
        add_batched_record(&job->table, out, worker->cells, job->module, &worker->resolution,
                           vaddr + tag);
}

static void answer_address(const struct job *job, uint64_t typed, uint8_t adjustment)
{
    struct answer_worker *worker = &job->workers[0];
    struct cell cells[ANSWER_COLUMN_COUNT] = {0};
    struct error error;
    uint64_t vaddr = 0;
    bool located = locate(job, typed, adjustment, cells, &vaddr, &error);

    if (located && !module_symbolize(job->module, vaddr, &worker->resolution, &error))
        cli_fatal(&error);

    if (!located || !resolution_is_known(&worker->resolution)) {
        if (located)
            answer_explain_miss(job->module, module_path(job->module), vaddr, &error);
        else
            error_prefix(&error, module_path(job->module));

        cells[COLUMN_ERROR] = cell_string(error.message);
        cli_miss(&error);
    }

    answer_set_module(cells, job->module);
    add_resolved_record(&job->table, output_buffer(), cells, located ? &worker->resolution : NULL,
                        vaddr + adjustment);
}

static void answer(void *context, uint64_t typed, uint8_t tag)
{
    if (tag == END_OF_STACK)
        buffer_add_char(output_buffer(), '\n');
    else
        answer_address(context, typed, tag);
    output_end_record();
}

static void job_init(struct job *job)
{
    struct module *module = open_named_module();
    struct error error;

    *job = (struct job){.module = module, .layout = module_layout(module)};

    if (sym_settings.offsets && !layout_check_offsets(job->layout, &error)) {
        error_prefix(&error, module_path(module));
        cli_fatal(&error);
    }
    if (!sym_settings.offsets)
        job->base = base_section(job->layout, module_path(module), sym_settings.section);

    job->workers = answer_workers_create();
    for (unsigned i = 0; i < parallel_jobs(); i++)
        answer_set_module(job->workers[i].cells, module);

    answer_table_init(&job->table, sym_settings.offsets ? "offset" : "vaddr",
                      sym_settings.offsets ? "path,build_id,offset,vaddr" : "path,build_id,vaddr");
}

static void job_deinit(struct job *job)
{
    answer_workers_destroy(job->workers);
    module_release(job->module);
}

static void reject(const struct job *job, const struct input_item *item, const struct error *error)
{
    struct cell cells[ANSWER_COLUMN_COUNT] = {0};

    answer_set_module(cells, job->module);
    answer_reject(&job->table, cells, item, error);
}

/* The number that a user would type for the place that another command has printed. */
static bool number_of_record(const struct job *job, const struct piped_record *record,
                             uint64_t *typed, struct error *error)
{
    uint64_t vaddr;

    if (!piped_record_place(record, job->module, &vaddr, error))
        return false;
    if (sym_settings.offsets)
        return layout_vaddr_to_offset(job->layout, vaddr, typed, error);

    *typed = vaddr - (job->base ? job->base->vaddr : 0);
    return !job->base || *typed < job->base->size ||
           FAIL(error, "is not in %s; give --section, or --offset for all sections",
                job->base->name);
}

static bool parse_input(const struct job *job, const struct input_item *item, uint64_t *typed,
                        struct error *error)
{
    struct piped_record record;
    struct error cause;

    if (!item->line && item->text.size && !isdigit((unsigned char)item->text.data[0]) &&
        !text_parse_hex(item->text, typed))
        return input_reject(item, "not a hexadecimal number; for a name, give --lookup", error);
    if (!piped_record_parse(item, &record))
        return input_parse_address(item, typed, error);
    return number_of_record(job, &record, typed, &cause) ||
           input_reject(item, cause.message, error);
}

void resolve_in_file(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(job_deinit) struct job job;
    CLEANUP(batch_deinit) struct batch batch = {.client = {&job, prepare, try_answer, answer}};
    struct stack_position position = {0};
    struct input_item item;
    struct error error;
    uint64_t typed = 0;

    input_init(&input, operands, stack_input_flags());
    input.drain = batch_drain;
    input.context = &batch;
    input.reader.after_wait = refresh_command_context;
    job_init(&job);

    for (;;) {
        while (input_take_address(&input, &typed))
            batch_add(&batch, typed, stack_next_is_return_address(&position));

        if (!input_next(&input, &item))
            break;
        if (stack_ends_at(&position, &item)) {
            batch_add(&batch, 0, END_OF_STACK);
            continue;
        }

        uint8_t adjustment = stack_next_is_return_address(&position);

        if (parse_input(&job, &item, &typed, &error)) {
            batch_add(&batch, typed, adjustment);
        } else {
            batch_drain(&batch);
            reject(&job, &item, &error);
        }
    }
    batch_drain(&batch);
}
