#include "unwind/stacks.h"

#include <signal.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "space/crash.h"

/* Each stop copies what the last one's walks lacked, which may lead to yet more. */
#define MOST_STOPS 3

#define LONGEST_PERIOD 64

static void forget_stacks(struct stack_list *stacks)
{
    for (size_t i = 0; i < stacks->count; i++) {
        free(stacks->items[i].frames.items);
        free(stacks->items[i].error);
    }
    stacks->count = 0;
}

void stacks_deinit(struct stack_list *stacks)
{
    forget_stacks(stacks);
    free(stacks->items);
}

static void walk_thread(struct stack *stack, struct walk_start start, size_t most_frames)
{
    struct error error = {0};
    struct walk walk;

    start.registers = &stack->thread.registers;
    walk_init(&walk, &start);

    while (walk_next(&walk) && (!most_frames || stack->frames.count < most_frames))
        *ARRAY_PUSH(&stack->frames) = (struct stack_frame){site_code(walk.site), walk.method};

    stack->is_complete = walk.end == WALK_COMPLETE && !stack->thread.is_stuck;

    if (stack->thread.is_stuck) {
        stack->error =
            must_strdup("it could not be stopped in time (state D, an uninterruptible sleep), so "
                        "only the kernel's note of its sp and pc was there to go by");
    } else if (!stack->is_complete && (!most_frames || stack->frames.count < most_frames)) {
        walk_explain(&walk, &error);
        stack->error = must_strdup(error.message);
    }
}

static void walk_threads(struct stack_list *stacks, struct space *space, struct stop_request wanted,
                         size_t most_frames)
{
    const struct elf_file *process = space_process_header(space);
    const struct thread_list *threads = space_threads(space);
    AUTO_FREE struct site_cache *cache = must_calloc(1, sizeof *cache);
    struct walk_start start = {cache, space, {process->arch, process->is_64, process->big_endian}};

    forget_stacks(stacks);
    for (size_t i = 0; i < threads->count; i++) {
        if (!stop_request_wants(wanted, threads->items[i].id))
            continue;

        struct stack *stack = ARRAY_PUSH(stacks);

        *stack = (struct stack){threads->items[i]};
        walk_thread(stack, start, most_frames);
    }
}

bool stacks_read(struct stack_list *stacks, struct space *space, struct stop_request threads,
                 size_t most_frames, struct error *error)
{
    const struct core *core = space_core(space);

    if (core && space_threads(space)->count == 0)
        return FAIL(error, "%s: %s", core->file.header->path,
                    core->file.header->arch->unwind ? "holds no thread's registers"
                                                    : "the stacks of its machine cannot be walked");

    for (unsigned stops = 0; stops == 0 || (stops < MOST_STOPS && space_read_beyond_copies(space));
         stops++) {
        if (!core && !space_stop_and_copy(space, threads, error))
            return false;
        walk_threads(stacks, space, threads, most_frames);
    }

    return !core || !mapped_file_torn(&core->file.mapping) ||
           FAIL(error, "%s: changed while it was being read", core->file.header->path);
}

static bool are_alike(const struct stack *a, const struct stack *b)
{
    if (a->frames.count != b->frames.count || a->is_complete != b->is_complete ||
        !text_equal(text_of(a->error), text_of(b->error)))
        return false;

    for (size_t i = 0; i < a->frames.count; i++) {
        if (a->frames.items[i].code.address != b->frames.items[i].code.address)
            return false;
    }
    return true;
}

void stacks_group(struct stack_list *stacks)
{
    CLEANUP(number_map_deinit) struct number_map last_by_hash = {0};

    stacks->is_grouped = true;
    for (size_t i = 0; i < stacks->count; i++) {
        struct stack *stack = &stacks->items[i];
        uint64_t hash = hash64(stack->error, text_of(stack->error).size, stack->is_complete);

        for (size_t j = 0; j < stack->frames.count; j++)
            hash = hash64(&stack->frames.items[j].code.address, sizeof(uint64_t), hash);

        uint64_t last = number_map_get(&last_by_hash, hash);

        stack->is_repeat = last && are_alike(&stacks->items[last - 1], stack);
        if (stack->is_repeat)
            stacks->items[last - 1].next_alike = i;
        if (!stack->thread.signal)
            number_map_put(&last_by_hash, hash, i + 1);
    }
}

void stacks_prepare_modules(const struct stack_list *stacks)
{
    CLEANUP(code_batch_deinit) struct code_batch batch = {0};

    for (size_t i = 0; i < stacks->count; i++) {
        for (size_t j = 0; !stacks->items[i].is_repeat && j < stacks->items[i].frames.count; j++)
            code_batch_add(&batch, stacks->items[i].frames.items[j].code.module);
    }
    code_batch_prepare(&batch);
}

/* An abort that was caught leaves its message behind, so only one that killed counts. */
char *stack_abort_message(const struct stack *stack, struct space *space)
{
    const struct mapped_object *last = NULL;
    char *message = NULL;

    for (size_t i = 0; !message && stack->thread.signal == SIGABRT && i < stack->frames.count;
         i++) {
        const struct code_address *frame = &stack->frames.items[i].code;

        if (frame->module && frame->object != last)
            message = crash_abort_message(space, frame->object, frame->address - frame->vaddr);
        last = frame->object;
    }
    return message;
}

struct repetition stack_repetition_at(const struct stack *stack, size_t first)
{
    const struct stack_frame *frames = stack->frames.items + first;
    size_t count = stack->frames.count - first;
    struct repetition best = {1, 1};

    for (size_t period = 1; period <= LONGEST_PERIOD && period < count; period++) {
        size_t length = period;

        /* A multiple of the best period only finds the same again. */
        if (best.times > 1 && period % best.period == 0 && period <= best.period * best.times / 2)
            continue;

        while (length < count &&
               frames[length].code.address == frames[length - period].code.address)
            length++;
        if (length / period > 1 && length / period * period > best.period * best.times)
            best = (struct repetition){period, length / period};
    }
    return best;
}
