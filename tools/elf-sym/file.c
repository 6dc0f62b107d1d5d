/*
 * elf-sym -e FILE with vaddrs or offsets. Input that is already waiting is taken as a batch, which
 * threads answer in slices. The slices are printed in order.
 */
#include <stdlib.h>

#include "base/parallel.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/section_vaddr.h"
#include "elf-sym/answer.h"
#include "elf-sym/settings.h"

#define SLICE_SIZE 512
#define MOST_SLICES 16
#define BATCH_SIZE (SLICE_SIZE * MOST_SLICES)

struct query {
    uint64_t typed;
    unsigned adjustment;
};

struct slice {
    struct buffer lines;
    size_t answered; /* it stops at a query that needs the main thread */
};

struct batch {
    struct index *index;
    const struct elf_section *base;
    struct table table;
    struct cell object_cells[ANSWER_COLUMN_COUNT];

    struct query queries[BATCH_SIZE];
    size_t count;
    struct slice slices[MOST_SLICES];
    struct demangler *demanglers; /* one for each worker */
};

static bool to_vaddr(const struct batch *batch, uint64_t typed, uint64_t *vaddr,
                     struct error *error)
{
    if (sym_settings.offsets)
        return layout_offset_to_vaddr(index_layout(batch->index), typed, vaddr, error);
    return vaddr_from_user(batch->base, typed, vaddr, error);
}

/* A return address may stand just past the end of its segment, so it is translated less one. */
static bool locate(const struct batch *batch, const struct query *query, struct cell *cells,
                   uint64_t *vaddr, struct error *error)
{
    if (!to_vaddr(batch, query->typed - query->adjustment, vaddr, error)) {
        cells[sym_settings.offsets ? COLUMN_OFFSET : COLUMN_VADDR] = cell_hex(query->typed);
        error_prefix(error, index_path(batch->index));
        return false;
    }

    answer_set_vaddr(&batch->table, cells, batch->index, *vaddr + query->adjustment);
    if (sym_settings.offsets)
        cells[COLUMN_OFFSET] = cell_hex(query->typed);
    return true;
}

static void answer_slice(void *context, size_t number, unsigned worker)
{
    struct batch *batch = context;
    struct slice slice = {batch->slices[number].lines, 0};
    const struct query *queries = batch->queries + number * SLICE_SIZE;
    size_t count = MIN_OF(batch->count - number * SLICE_SIZE, SLICE_SIZE);
    struct cell cells[ANSWER_COLUMN_COUNT];
    struct resolution resolution;
    struct error error;
    uint64_t vaddr;

    memcpy(cells, batch->object_cells, sizeof cells);
    slice.lines.size = 0;

    for (; slice.answered < count; slice.answered++) {
        const struct query *query = &queries[slice.answered];

        if (!locate(batch, query, cells, &vaddr, &error) ||
            !index_try_resolve(batch->index, vaddr, &resolution) ||
            !resolution_is_known(&resolution))
            break;

        add_resolved_record(&batch->table, &slice.lines, cells, &resolution,
                            vaddr + query->adjustment, &batch->demanglers[worker]);
    }
    batch->slices[number] = slice;
}

static void answer_one(struct batch *batch, const struct query *query)
{
    struct cell cells[ANSWER_COLUMN_COUNT];
    struct resolution resolution;
    struct error error;
    uint64_t vaddr = 0;

    memcpy(cells, batch->object_cells, sizeof cells);

    bool located = locate(batch, query, cells, &vaddr, &error);

    if (located && !index_resolve(batch->index, vaddr, &resolution, &error))
        cli_fatal(&error);

    if (!located || !resolution_is_known(&resolution)) {
        if (located)
            answer_explain_miss(batch->index, vaddr, &error);
        cells[COLUMN_ERROR] = cell_string(error.message);
        cli_miss(&error);
    }

    add_resolved_record(&batch->table, output_buffer(), cells, located ? &resolution : NULL,
                        vaddr + query->adjustment, &batch->demanglers[0]);
    output_end_record();
}

static void run_batch(void *context)
{
    struct batch *batch = context;
    size_t slice_count = (batch->count + SLICE_SIZE - 1) / SLICE_SIZE;
    struct error error;

    if (slice_count > 1 && !index_prepare(batch->index, batch->count, &error))
        cli_fatal(&error);
    if (slice_count > 1)
        parallel_for(slice_count, answer_slice, batch);

    for (size_t i = 0; i < slice_count; i++) {
        size_t next = i * SLICE_SIZE;
        size_t end = MIN_OF(next + SLICE_SIZE, batch->count);

        if (slice_count > 1) {
            output_add_records(buffer_text(&batch->slices[i].lines));
            next += batch->slices[i].answered;
        }
        for (; next < end; next++)
            answer_one(batch, &batch->queries[next]);
    }
    batch->count = 0;
}

static void reject(struct batch *batch, const struct input_item *item, const struct error *error)
{
    struct cell cells[ANSWER_COLUMN_COUNT];

    memcpy(cells, batch->object_cells, sizeof cells);
    answer_reject(&batch->table, cells, item, error);
}

void resolve_in_file(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    AUTO_FREE struct batch *batch = must_calloc(1, sizeof *batch);
    struct stack_position position = {0};
    struct input_item item;
    struct error error;

    input_init(&input, operands, sym_settings.stacks ? INPUT_KEEP_BLANKS : 0);
    input.drain = run_batch;
    input.context = batch;

    AUTO_INDEX struct index *index = open_named_object();
    const struct elf_layout *layout = index_layout(index);

    if (sym_settings.offsets && layout->offsets_rewritten) {
        layout_offset_to_vaddr(layout, 0, &(uint64_t){0}, &error);
        error_prefix(&error, index_path(index));
        cli_fatal(&error);
    }

    batch->index = index;
    batch->demanglers = must_calloc(parallel_jobs(), sizeof *batch->demanglers);
    if (!sym_settings.offsets)
        batch->base = base_section(layout, index_path(index), sym_settings.section);

    answer_set_object(batch->object_cells, index);
    answer_table_init(&batch->table, sym_settings.offsets ? "offset" : "vaddr",
                      sym_settings.offsets ? "path,build_id,offset,vaddr" : "path,build_id,vaddr");

    while (input_next(&input, &item)) {
        struct query query = {.adjustment = stack_next_adjustment(&position)};

        if (input_parse_address(&item, &query.typed, &error)) {
            batch->queries[batch->count++] = query;
            if (batch->count == BATCH_SIZE)
                run_batch(batch);
            continue;
        }

        run_batch(batch);
        if (!stack_end_at(&position, &item))
            reject(batch, &item, &error);
    }
    run_batch(batch);

    for (size_t i = 0; i < MOST_SLICES; i++)
        buffer_deinit(&batch->slices[i].lines);
    for (unsigned i = 0; i < parallel_jobs(); i++)
        demangler_deinit(&batch->demanglers[i]);
    free(batch->demanglers);
}
