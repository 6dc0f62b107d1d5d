#include "elf-sym/queue.h"

#include <stdlib.h>

#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "elf-sym/settings.h"
#include "locate/fetch.h"

/* The batch orders by number, so a number is: the module, the vaddr, then its position. */
#define POSITION_BITS 20
#define VADDR_BITS 28
#define MOST_WAITING ((size_t)1 << POSITION_BITS)
#define MOST_STRING_BYTES ((size_t)8 << 20)

enum tag { TAG_QUESTION, TAG_END_OF_STACK };

struct module_use {
    struct module *module;
    size_t count;
};

static const struct question *question_of(const struct queue *queue, uint64_t number)
{
    return &queue->questions.items[number % MOST_WAITING];
}

static void fill_cells(const struct queue *queue, const struct question *question,
                       struct cell *cells)
{
    const struct thread *thread = question->thread;

    cells[COLUMN_PATH] = cell_string(question->path);
    cells[COLUMN_BUILD_ID] = cell_string(question->build_id);
    cells[COLUMN_ADDRESS] = cell_hex_if(question->has_address, question->address);
    cells[COLUMN_VADDR] = cell_hex_if(question->has_vaddr, question->vaddr);
    cells[COLUMN_PID] = cell_number_if(question->has_pid, question->pid);
    cells[COLUMN_SECTION] = (struct cell){0};

    if (question->module && module_layout(question->module)->type == ET_REL)
        answer_set_vaddr(&queue->table, cells, question->module, question->vaddr);
    cells[COLUMN_OFFSET] = cell_hex_if(question->has_offset, question->offset);

    if (thread) {
        cells[COLUMN_THREAD] = cell_number(thread->id);
        cells[COLUMN_SIGNAL] = cell_number_if(thread->signal, thread->signal);
    }
}

/* Takes over a hold, and returns the module's number among those in use, from 1. */
static uint64_t use_module(struct queue *queue, struct module *module)
{
    uint64_t number = number_map_get(&queue->use_by_module, (uintptr_t)module);

    if (number) {
        module_release(module);
    } else {
        *ARRAY_PUSH(&queue->uses) = (struct module_use){module, 0};
        number = queue->uses.count;
        number_map_put(&queue->use_by_module, (uintptr_t)module, number);
    }

    queue->uses.items[number - 1].count++;
    return number;
}

/* Returns its module's number, or 0. It is left for later if that would take a download. */
static uint64_t find_module(struct queue *queue, struct question *question)
{
    struct error error;

    if (!question->find_module)
        return 0;

    error.message[0] = '\0';
    fetch_begin_deferring(&command_context);

    struct module *module = question->find_module(queue, question, &error);

    if (fetch_end_deferring(&command_context) && !module) {
        queue->awaits_downloads = true;
        return 0;
    }

    question->find_module = NULL;
    if (!question->module)
        question->error = queue_keep(queue, text_of(error.message));
    return module ? use_module(queue, module) : 0;
}

/* One file may lead to another, such as a debug file to its dwz file, so this takes rounds. */
static void finish_downloads(struct queue *queue)
{
    while (queue->awaits_downloads) {
        queue->awaits_downloads = false;
        fetch_deferred_files(&command_context);

        for (size_t i = 0; i < queue->questions.count; i++)
            find_module(queue, &queue->questions.items[i]);
    }
}

static void prepare(void *context, size_t count)
{
    struct queue *queue = context;
    struct error ignored; /* each lookup in that module fails the same way */

    (void)count;
    finish_downloads(queue);
    for (size_t i = 0; i < queue->uses.count; i++) {
        const struct module_use *use = &queue->uses.items[i];

        if (module_prepare(use->module, use->count, &ignored))
            prepare_shown_names(use->module);
    }
}

/* Questions lie in the order that they came, which is not the one that they are answered in. */
static void prefetch(void *context, uint64_t number)
{
    const struct queue *queue = context;

    if (number % MOST_WAITING >= queue->questions.count)
        return;

    for (size_t at = 0; at < sizeof(struct question); at += 56)
        __builtin_prefetch((const char *)question_of(queue, number) + at);
}

static void try_answer(void *context, uint64_t number, uint8_t tag, unsigned worker_number,
                       struct buffer *out)
{
    const struct queue *queue = context;
    struct answer_worker *worker = &queue->workers[worker_number];

    if (tag == TAG_END_OF_STACK) {
        buffer_add_char(out, '\n');
        return;
    }

    const struct question *question = question_of(queue, number);

    if (question->module &&
        module_try_symbolize(question->module, &worker->hint,
                             question->vaddr - question->adjustment, &worker->resolution) &&
        resolution_is_known(&worker->resolution)) {
        fill_cells(queue, question, worker->cells);
        add_batched_record(&queue->table, out, worker->cells, question->module, &worker->resolution,
                           question->vaddr);
    }
}

static bool resolve(const struct question *question, struct resolution *resolution,
                    struct error *error)
{
    uint64_t vaddr = question->vaddr - question->adjustment;

    if (question->error)
        return FAIL(error, "%s", question->error);

    if (question->jit_name.data) {
        resolution->symbol =
            (struct index_symbol){.name = question->jit_name, .vaddr = question->jit_start};
        resolution->frame_count = 0;
        return true;
    }

    if (!module_symbolize(question->module, vaddr, resolution, error))
        return false;
    if (resolution_is_known(resolution))
        return true;

    answer_explain_miss(question->module, question->path, vaddr, error);
    return false;
}

static void answer_question(const struct queue *queue, const struct question *question)
{
    struct answer_worker *worker = &queue->workers[0];
    struct cell cells[ANSWER_COLUMN_COUNT] = {0};
    struct error error;
    bool resolved = resolve(question, &worker->resolution, &error);

    if (!resolved) {
        cells[COLUMN_ERROR] = cell_string(error.message);
        cli_miss(&error);
    }

    fill_cells(queue, question, cells);
    add_resolved_record(&queue->table, output_buffer(), cells,
                        resolved ? &worker->resolution : NULL,
                        question->has_vaddr ? question->vaddr : question->address);
}

static void answer(void *context, uint64_t number, uint8_t tag)
{
    finish_downloads(context);

    if (tag == TAG_END_OF_STACK)
        buffer_add_char(output_buffer(), '\n');
    else
        answer_question(context, question_of(context, number));
    output_end_record();
}

static void forget_answered(struct queue *queue)
{
    for (size_t i = 0; i < queue->uses.count; i++)
        module_release(queue->uses.items[i].module);

    queue->questions.count = queue->uses.count = 0;
    number_map_clear(&queue->use_by_module);
    arena_deinit(&queue->strings);
}

void queue_drain(void *context)
{
    struct queue *queue = context;

    batch_drain(&queue->batch);
    forget_answered(queue);
}

void queue_init(struct queue *queue)
{
    *queue = (struct queue){.batch.client = {queue, prepare, try_answer, answer, prefetch},
                            .workers = answer_workers_create()};

    queue->space = open_named_space(sym_settings.file);
}

void queue_deinit(struct queue *queue)
{
    forget_answered(queue);
    number_map_deinit(&queue->use_by_module);
    free(queue->questions.items);
    free(queue->uses.items);
    batch_deinit(&queue->batch);
    answer_workers_destroy(queue->workers);
    space_close(queue->space);
}

static void add_to_batch(struct queue *queue, uint64_t number, enum tag tag)
{
    batch_add(&queue->batch, number, tag);

    if (queue->batch.inputs.count == 0 || queue->questions.count == MOST_WAITING ||
        queue->strings.total > MOST_STRING_BYTES || module_too_many_are_held(&command_context))
        queue_drain(queue);
}

const char *queue_keep(struct queue *queue, struct text text)
{
    return text.data ? arena_copy(&queue->strings, text).data : NULL;
}

void queue_add(struct queue *queue, const struct question *question)
{
    struct question *kept = ARRAY_PUSH(&queue->questions);

    *kept = *question;
    kept->error = queue_keep(queue, text_of(question->error));
    kept->jit_name.data = queue_keep(queue, question->jit_name);

    uint64_t use = find_module(queue, kept);
    uint64_t order = use << VADDR_BITS | kept->vaddr % (UINT64_C(1) << VADDR_BITS);

    add_to_batch(queue, order << POSITION_BITS | (queue->questions.count - 1), TAG_QUESTION);
}

static struct module *find_mapped_module(struct queue *queue, struct question *question,
                                         struct error *error)
{
    (void)queue;
    question->module = space_module(question->space, question->object, error);
    return question->module ? module_hold(question->module) : NULL;
}

void queue_locate_and_add(struct queue *queue, struct question *question)
{
    uint64_t address = question->address - question->adjustment;
    struct index_symbol jit;
    struct location location;
    struct error error;

    if (space_locate(question->space, address, &location, &error)) {
        question->find_module = find_mapped_module;
        question->object = location.object;
        question->vaddr = location.vaddr + question->adjustment;
        question->offset = location.offset + question->adjustment;
        question->has_vaddr = true;
        question->has_offset = location.has_offset;
    } else if (space_jit_symbol(question->space, address, &jit)) {
        question->jit_name = jit.name;
        question->jit_start = jit.vaddr;
        question->path = space_jit_path(question->space);
    }

    if (location.object && !question->path) {
        question->path = location.object->path;
        question->build_id = location.object->build_id;
    }
    if (!question->object && !question->jit_name.data)
        question->error = error.message;
    queue_add(queue, question);
    question->error = NULL;
}

void queue_add_address(struct queue *queue, uint64_t address, uint8_t adjustment,
                       const struct thread *thread)
{
    queue_locate_and_add(queue, &(struct question){.space = queue->space,
                                                   .thread = thread,
                                                   .address = address,
                                                   .has_address = true,
                                                   .adjustment = adjustment});
}

void queue_run(struct queue *queue, struct input *input, queue_asker *ask)
{
    struct stack_position position = {0};
    struct input_item item;
    struct error error;

    input->drain = queue_drain;
    input->context = queue;
    input->reader.after_wait = refresh_command_context;

    while (input_next(input, &item)) {
        if (stack_ends_at(&position, &item)) {
            add_to_batch(queue, 0, TAG_END_OF_STACK);
        } else if (!ask(queue, &item, stack_next_adjustment(&position), &error)) {
            queue_drain(queue);
            answer_reject(&queue->table, (struct cell[ANSWER_COLUMN_COUNT]){0}, &item, &error);
        }
    }
    queue_drain(queue);
}
