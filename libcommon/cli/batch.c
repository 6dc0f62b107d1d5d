#include "cli/batch.h"

#include <stdlib.h>

#include "base/demangle.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "cli/output.h"

#define WORTH_THREADS 512
#define FIRST_RUN_LENGTH 2048
#define LONGEST_RUN 25000
#define USUAL_RUN_BYTES ((size_t)8 << 20)
#define MOST_RUN_BYTES (3 * USUAL_RUN_BYTES)
#define MOST_RUNS 16
#define BUCKETS 4096
#define LOOK_AHEAD 8

struct batch_input {
    uint64_t number;
    uint32_t answer_start, answer_size; /* in its run's lines */
    uint8_t tag;
};

struct batch_run {
    struct batch_input *inputs;
    size_t count;
    struct buffer lines;
};

/* Nearly in order is as good as in order, and takes one pass. The bounds ignore stray values. */
static void order_roughly(const struct batch_input *inputs, size_t count, uint32_t *order)
{
    uint64_t sample[64];
    uint32_t starts[BUCKETS + 1] = {0};

    for (size_t i = 0; i < COUNT_OF(sample); i++)
        sample[i] = inputs[i * count / COUNT_OF(sample)].number;
    sort_by_key(sample, COUNT_OF(sample), sizeof *sample);

    uint64_t spread = sample[COUNT_OF(sample) * 7 / 8] - sample[COUNT_OF(sample) / 8];
    unsigned shift = 64U - (unsigned)__builtin_clzll(spread / (BUCKETS * 3 / 4) | 1);

    for (size_t i = 0; i < count; i++)
        starts[(inputs[i].number >> shift) % BUCKETS + 1]++;
    for (size_t bucket = 1; bucket < BUCKETS; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (size_t i = 0; i < count; i++)
        order[starts[(inputs[i].number >> shift) % BUCKETS]++] = (uint32_t)i;
}

static void answer_run(void *context, size_t number, unsigned worker)
{
    const struct batch *batch = context;
    struct batch_run run = batch->runs[number]; /* a copy, so that threads share no cache line */
    AUTO_FREE uint32_t *order = must_calloc(run.count, sizeof *order);

    if (!run.lines.data)
        run.lines = (struct buffer){must_alloc(MOST_RUN_BYTES), 0, MOST_RUN_BYTES};
    run.lines.size = 0;

    order_roughly(run.inputs, run.count, order);

    for (size_t i = 0; i < run.count && run.lines.size < MOST_RUN_BYTES - USUAL_RUN_BYTES; i++) {
        struct batch_input *input = &run.inputs[order[i]];
        size_t start = run.lines.size;

        __builtin_prefetch(&run.inputs[order[MIN_OF(i + LOOK_AHEAD, run.count - 1)]], 1);
        batch->client.try_answer(batch->client.context, input->number, input->tag, worker,
                                 &run.lines);
        input->answer_start = (uint32_t)start;
        input->answer_size = run.lines.size <= UINT32_MAX ? (uint32_t)(run.lines.size - start) : 0;
    }
    batch->runs[number] = run;
}

static void print_run(const struct batch *batch, const struct batch_run *run)
{
    struct text pieces[OUTPUT_MOST_PIECES];
    size_t count = 0;

    for (size_t i = 0; i < run->count; i++) {
        const struct batch_input *input = &run->inputs[i];

        if (input->answer_size)
            pieces[count++] =
                (struct text){run->lines.data + input->answer_start, input->answer_size};

        if (!input->answer_size || count == COUNT_OF(pieces) || i + 1 == run->count) {
            output_add_pieces(pieces, count);
            count = 0;
        }
        if (!input->answer_size)
            batch->client.answer(batch->client.context, input->number, input->tag);
    }
}

void batch_drain(void *context)
{
    struct batch *batch = context;
    size_t count = batch->inputs.count;
    size_t bytes = 1;

    batch->inputs.count = 0;

    if (count < WORTH_THREADS) {
        print_run(batch, &(struct batch_run){batch->inputs.items, count});
        return;
    }

    for (size_t i = 0; i < batch->run_count; i++) {
        size_t first = count * i / batch->run_count;

        batch->runs[i].inputs = batch->inputs.items + first;
        batch->runs[i].count = count * (i + 1) / batch->run_count - first;
    }

    demangle_make_room();
    batch->client.prepare(batch->client.context, count);
    parallel_for(batch->run_count, answer_run, batch);

    for (size_t i = 0; i < batch->run_count; i++) {
        print_run(batch, &batch->runs[i]);
        bytes += batch->runs[i].lines.size;
    }

    size_t fitting = USUAL_RUN_BYTES / (bytes / count + 1);

    batch->run_length = MIN_OF(MAX_OF(fitting, WORTH_THREADS), LONGEST_RUN);
}

void batch_add(struct batch *batch, uint64_t number, uint8_t tag)
{
    if (!batch->runs) {
        batch->run_count = MIN_OF(parallel_jobs(), MOST_RUNS);
        batch->runs = must_calloc(batch->run_count, sizeof *batch->runs);
        batch->run_length = FIRST_RUN_LENGTH;
    }

    *ARRAY_PUSH(&batch->inputs) = (struct batch_input){.number = number, .tag = tag};
    if (batch->inputs.count >= batch->run_length * batch->run_count)
        batch_drain(batch);
}

void batch_deinit(struct batch *batch)
{
    for (size_t i = 0; i < batch->run_count; i++)
        buffer_deinit(&batch->runs[i].lines);
    free(batch->runs);
    free(batch->inputs.items);
    *batch = (struct batch){0};
}
