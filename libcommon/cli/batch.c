#include "cli/batch.h"

#include <stdlib.h>

#include "base/name_memo.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "cli/output.h"

#define WORTH_THREADS 512
#define FIRST_LENGTH 4096
#define LONGEST_LENGTH 50000
#define SLICE_LENGTH 256
#define USUAL_BYTES ((size_t)24 << 20)
#define LOOK_AHEAD 16

_Static_assert(LONGEST_LENGTH <= MOST_ROUGHLY_ORDERED, "a batch must fit order_roughly()");

struct batch_input {
    uint64_t number;
    uint32_t answer_start, answer_size; /* in its worker's lines */
    uint16_t worker;
    uint8_t tag;
};

/* What the threads share while they answer. */
struct round {
    const struct batch *batch;
    const uint32_t *order;
    size_t count;
};

/* A worker whose answers have outgrown this leaves the rest to the main thread. */
static size_t most_bytes(const struct batch *batch)
{
    return 2 * USUAL_BYTES / MIN_OF(batch->worker_count, 8);
}

static void answer_slice(void *context, size_t slice, unsigned worker)
{
    const struct round *round = context;
    const struct batch *batch = round->batch;
    struct batch_input *inputs = batch->inputs.items;
    struct buffer lines = batch->lines[worker]; /* a copy, so that threads share no cache line */
    size_t end = MIN_OF((slice + 1) * SLICE_LENGTH, round->count);
    size_t most = most_bytes(batch);

    buffer_room(&lines, lines.data ? 0 : most + USUAL_BYTES / 8);

    for (size_t i = slice * SLICE_LENGTH; i < end && lines.size < most; i++) {
        struct batch_input *input = &inputs[round->order[i]];
        size_t start = lines.size;

        __builtin_prefetch(&inputs[round->order[MIN_OF(i + LOOK_AHEAD, end - 1)]], 1);
        if (batch->client.prefetch && i + LOOK_AHEAD / 2 < end)
            batch->client.prefetch(batch->client.context,
                                   inputs[round->order[i + LOOK_AHEAD / 2]].number);
        batch->client.try_answer(batch->client.context, input->number, input->tag, worker, &lines);

        input->worker = (uint16_t)worker;
        input->answer_start = (uint32_t)start;
        input->answer_size = lines.size <= UINT32_MAX ? (uint32_t)(lines.size - start) : 0;
    }
    batch->lines[worker] = lines;
}

static void answer_on_threads(struct batch *batch, size_t count)
{
    AUTO_FREE uint32_t *order = must_realloc(NULL, count, sizeof *order);
    size_t bytes = 0;

    for (unsigned i = 0; i < batch->worker_count; i++)
        batch->lines[i].size = 0;

    order_roughly(batch->inputs.items, count, sizeof *batch->inputs.items, order);
    name_memo_make_room();
    batch->client.prepare(batch->client.context, count);
    parallel_for((count + SLICE_LENGTH - 1) / SLICE_LENGTH, answer_slice,
                 &(struct round){batch, order, count});

    for (unsigned i = 0; i < batch->worker_count; i++)
        bytes += batch->lines[i].size;

    size_t fitting = USUAL_BYTES / (bytes / count + 1);

    batch->length = MIN_OF(MAX_OF(fitting, WORTH_THREADS), LONGEST_LENGTH);
}

static void print_answers(const struct batch *batch, size_t count)
{
    struct text pieces[OUTPUT_MOST_PIECES];
    size_t waiting = 0;

    for (size_t i = 0; i < count; i++) {
        const struct batch_input *input = &batch->inputs.items[i];

        if (input->answer_size)
            pieces[waiting++] = (struct text){
                batch->lines[input->worker].data + input->answer_start, input->answer_size};

        if (!input->answer_size || waiting == COUNT_OF(pieces) || i + 1 == count) {
            output_add_pieces(pieces, waiting);
            waiting = 0;
        }
        if (!input->answer_size)
            batch->client.answer(batch->client.context, input->number, input->tag);
    }
}

void batch_drain(void *context)
{
    struct batch *batch = context;
    size_t count = batch->inputs.count;

    batch->inputs.count = 0;
    if (count >= WORTH_THREADS)
        answer_on_threads(batch, count);
    print_answers(batch, count);
}

void batch_add(struct batch *batch, uint64_t number, uint8_t tag)
{
    if (!batch->lines) {
        batch->worker_count = parallel_jobs();
        batch->lines = must_calloc(batch->worker_count, sizeof *batch->lines);
        batch->length = FIRST_LENGTH;
    }

    *ARRAY_PUSH(&batch->inputs) = (struct batch_input){number, 0, 0, 0, tag};
    if (batch->inputs.count < batch->length)
        return;

    batch_drain(batch);

    /* The stream is long. Growing by steps would touch every page twice. */
    if (batch->inputs.capacity < batch->length) {
        free(batch->inputs.items);
        batch->inputs.items = must_realloc(NULL, batch->length, sizeof *batch->inputs.items);
        batch->inputs.capacity = batch->length;
    }
}

void batch_deinit(struct batch *batch)
{
    for (unsigned i = 0; i < batch->worker_count; i++)
        buffer_deinit(&batch->lines[i]);
    free(batch->lines);
    free(batch->inputs.items);
    *batch = (struct batch){0};
}
