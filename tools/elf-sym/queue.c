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
    cells[COLUMN_ADDRESS] = cell_hex_if(question->has_address, question->code.address);
    cells[COLUMN_VADDR] = cell_hex_if(question->code.has_vaddr, question->code.vaddr);
    cells[COLUMN_PID] = cell_number_if(question->has_pid, question->pid);
    cells[COLUMN_SECTION] = (struct cell){0};

    if (question->code.module && module_layout(question->code.module)->type == ET_REL)
        answer_set_vaddr(&queue->table, cells, question->code.module, question->code.vaddr);
    cells[COLUMN_OFFSET] = cell_hex_if(question->code.has_offset, question->code.offset);

    if (thread) {
        cells[COLUMN_THREAD] = cell_number(thread->id);
        cells[COLUMN_SIGNAL] = cell_number_if(thread->signal, thread->signal);
    }
}

/* Returns its module's number, or 0. It is left for later if that would take a download. */
static uint64_t find_module(struct queue *queue, struct question *question)
{
    struct error error;

    if (!question->find_module)
        return 0;

    error.message[0] = '\0';

    AUTO_MODULE struct module *module = question->find_module(queue, question, &error);

    if (!module && error.kind == ERROR_PENDING) {
        queue->awaits_downloads = true;
        return 0;
    }

    question->find_module = NULL;
    if (!question->code.module)
        question->error = queue_keep(queue, text_of(error.message));
    return code_batch_add(&queue->modules, module);
}

/* One file may lead to another, such as a debug file to its dwz file, so this takes rounds. */
static void finish_downloads(struct queue *queue)
{
    while (queue->awaits_downloads) {
        queue->awaits_downloads = false;
        fetch_queued(&command_context);

        for (size_t i = 0; i < queue->questions.count; i++)
            find_module(queue, &queue->questions.items[i]);
    }
}

static void prepare(void *context, size_t count)
{
    struct queue *queue = context;

    (void)count;
    finish_downloads(queue);
    code_batch_prepare(&queue->modules);

    for (size_t i = 0; i < queue->modules.count; i++)
        prepare_shown_names(queue->modules.items[i].module);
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

    if (code_try_symbolize(&question->code, &worker->hint, &worker->resolution) &&
        resolution_is_known(&worker->resolution)) {
        fill_cells(queue, question, worker->cells);
        add_batched_record(&queue->table, out, worker->cells, question->code.module,
                           &worker->resolution, question->code.vaddr);
    }
}

static bool resolve(const struct question *question, struct resolution *resolution,
                    struct error *error)
{
    const struct code_address *code = &question->code;

    if (question->error)
        return FAIL(error, "%s", question->error);

    if (!code_symbolize(code, resolution, error))
        return false;
    if (resolution_is_known(resolution))
        return true;

    answer_explain_miss(code->module, question->path,
                        lookup_byte(code->vaddr, code->is_return_address), error);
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
                        resolved ? &worker->resolution : NULL, question->code.vaddr);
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
    code_batch_deinit(&queue->modules);
    queue->questions.count = 0;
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
    free(queue->questions.items);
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

    uint64_t use = find_module(queue, kept);
    uint64_t order = use << VADDR_BITS | kept->code.vaddr % (UINT64_C(1) << VADDR_BITS);

    add_to_batch(queue, order << POSITION_BITS | (queue->questions.count - 1), TAG_QUESTION);
}

static struct module *find_mapped_module(struct queue *queue, struct question *question,
                                         struct error *error)
{
    (void)queue;
    question->code.module =
        space_open_module(question->space, question->code.object, OPEN_NO_WAIT, error);
    return question->code.module ? module_hold(question->code.module) : NULL;
}

void queue_locate_and_add(struct queue *queue, struct question *question)
{
    struct code_address *code = &question->code;
    struct error error;

    if (space_place(question->space, code->address, code->is_return_address, code, &error))
        question->find_module = find_mapped_module;
    else
        question->error = error.message;

    if (code->object) {
        question->path = code->object->path;
        question->build_id = code->object->build_id;
    }

    queue_add(queue, question);
    question->error = NULL;
}

void queue_add_address(struct queue *queue, uint64_t address, bool is_return_address,
                       const struct thread *thread)
{
    queue_locate_and_add(
        queue, &(struct question){.space = queue->space,
                                  .thread = thread,
                                  .code = {address, .is_return_address = is_return_address},
                                  .has_address = true});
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
        } else if (!ask(queue, &item, stack_next_is_return_address(&position), &error)) {
            queue_drain(queue);
            answer_reject(&queue->table, (struct cell[ANSWER_COLUMN_COUNT]){0}, &item, &error);
        }
    }
    queue_drain(queue);
}
