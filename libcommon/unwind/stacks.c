#include "unwind/stacks.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"

/* Each stop copies what the last one's walks lacked, which may lead to yet more. */
#define MOST_STOPS 3

void stack_deinit(struct stack *stack)
{
    free(stack->frames.items);
    free(stack->registers);
    free(stack->error);
}

static void forget_stacks(struct stack_list *stacks)
{
    for (size_t i = 0; i < stacks->count; i++)
        stack_deinit(&stacks->items[i]);
    stacks->count = 0;
}

void stacks_deinit(struct stack_list *stacks)
{
    forget_stacks(stacks);
    free(stacks->items);
}

/* What the walks of one space share. */
struct stack_walker {
    struct walk_start start;
    struct stop_request request;
    size_t most_frames;
    struct number_map sound_calls; /* from a return address to the last callee that it led to */
    bool lacks_registers;
};

/* A return address that was overwritten in part may still follow some call. */
static bool is_another_call(struct stack_walker *walker, const struct walk *walk,
                            const struct site *callee)
{
    uint64_t address = walk->site->address;

    if (walk->depth == 1 || number_map_get(&walker->sound_calls, address) == callee->address)
        return false;
    if (!walk_call_may_lead_to(walk, callee))
        return true;

    number_map_put(&walker->sound_calls, address, callee->address | !callee->address);
    return false;
}

static char *explain_missing_file(const struct walk *walk, const struct site *site)
{
    struct error error;

    walk_explain_no_file(walk, site, &error);
    return must_strdup(error.message);
}

static char *explain_end(struct walk *walk, const struct thread *thread)
{
    struct error error;

    if (thread->is_stuck)
        return must_strdup(
            "it could not be stopped in time (state D, an uninterruptible sleep), so "
            "only the kernel's note of its sp and pc was there to go by");

    walk_explain(walk, &error);
    if (thread->was_left_asleep &&
        (walk->end == WALK_NO_REGISTER || walk->end == WALK_STACK_SWITCH))
        return must_format("%s; the thread was read as it slept, since a stop would disturb its "
                           "system call",
                           error.message);
    return must_strdup(error.message);
}

/*
 * Go preserves no register, and its table restores none, yet the walk carries them along. Each is
 * `stale` until a later step gives it another value.
 */
static void keep_registers(struct stack *stack, const struct walk *walk, uint64_t *stale)
{
    size_t depth = stack->frames.count - 1;
    struct registers *kept = &stack->registers[depth];

    *kept = walk->registers;
    if (walk->method == METHOD_GO || walk->method == METHOD_SIGNAL)
        *stale = walk->method == METHOD_GO ? UINT64_MAX : 0;

    for (unsigned i = 0; depth && *stale && i < REGISTER_COUNT; i++) {
        if (i == walk->abi->sp || i == REGISTER_PC || kept->values[i] != kept[-1].values[i])
            *stale &= ~(UINT64_C(1) << i);
    }
    kept->known &= ~*stale;
}

static void walk_thread(struct stack_walker *walker, struct stack *stack)
{
    const struct thread *thread = &stack->thread;
    size_t most_frames = walker->most_frames ? walker->most_frames : SIZE_MAX;
    size_t capacity = 0;
    AUTO_FREE char *missing_file = NULL;
    struct site callee = {0};
    bool has_gap = false;
    uint64_t stale = 0;
    struct walk walk;

    walker->start.registers = &thread->registers;
    walk_init(&walk, &walker->start);
    walk.is_thorough = walker->request.keeps_registers;

    for (; walk_next(&walk) && stack->frames.count < most_frames; callee = walk.current) {
        struct stack_frame frame = {site_code(walk.site), walk.method, walk.has_gap};

        if (register_is_known(&walk.registers, walk.abi->sp))
            frame.sp = walk.registers.values[walk.abi->sp];
        if (frame.has_gap && callee.rule.kind == SITE_NO_FILE && !missing_file)
            missing_file = explain_missing_file(&walk, &callee);

        frame.has_gap |= is_another_call(walker, &walk, &callee);
        has_gap |= frame.has_gap;
        *ARRAY_PUSH(&stack->frames) = frame;

        if (walker->request.keeps_registers) {
            stack->registers = array_reserve(stack->registers, &capacity, stack->frames.count,
                                             sizeof *stack->registers);
            keep_registers(stack, &walk, &stale);
        }
    }

    stack->is_complete = walk.end == WALK_COMPLETE && !has_gap && !thread->is_stuck;
    walker->lacks_registers |=
        thread->was_left_asleep && !stack->is_complete && stack->frames.count < most_frames;

    if (thread->is_stuck || (walk.end != WALK_COMPLETE && stack->frames.count < most_frames))
        stack->error = explain_end(&walk, thread);
    else
        stack->error = take_pointer(&missing_file);
}

/* The kernel gives its own workers a pc and an sp of 0, so that debuggers can tell. */
static bool is_kernel_worker(const struct thread *thread, const struct unwind_abi *abi)
{
    const struct registers *registers = &thread->registers;

    return register_is_known(registers, REGISTER_PC) && register_is_known(registers, abi->sp) &&
           !registers->values[REGISTER_PC] && !registers->values[abi->sp] && !thread->signal;
}

/* Returns true when a thread that was left asleep may be walked further with its registers. */
static bool walk_threads(struct stack_list *stacks, struct space *space, struct stop_request wanted,
                         size_t most_frames)
{
    const struct elf_file *process = space_process_header(space);
    const struct thread_list *threads = space_threads(space);
    AUTO_FREE struct site_cache *cache = must_calloc(1, sizeof *cache);
    struct stack_walker walker = {
        {cache, space, {process->arch, process->is_64, process->big_endian}}, wanted, most_frames};

    forget_stacks(stacks);
    for (size_t i = 0; i < threads->count; i++) {
        if (!stop_request_wants(wanted, threads->items[i].id))
            continue;

        struct stack *stack = ARRAY_PUSH(stacks);

        *stack = (struct stack){threads->items[i]};
        if (is_kernel_worker(&stack->thread, process->arch->unwind))
            stack->is_complete = stack->is_kernel_worker = true;
        else
            walk_thread(&walker, stack);
    }

    number_map_deinit(&walker.sound_calls);
    return walker.lacks_registers;
}

bool stacks_read(struct stack_list *stacks, struct space *space, struct stop_request threads,
                 size_t most_frames, struct error *error)
{
    const struct core *core = space_core(space);
    const struct space_source *source = space_source_of(space);

    if (source->read_stacks) {
        forget_stacks(stacks);
        return source->read_stacks(source->state, stacks, &threads, most_frames, error);
    }
    if (core && space_threads(space)->count == 0)
        return FAIL(error, "%s: %s", core->file.header->path,
                    core->file.header->arch->unwind ? "holds no thread's registers"
                                                    : "the stacks of its machine cannot be walked");

    struct stop_request stop = threads;

    for (unsigned stops = 0; stops < MOST_STOPS; stops++) {
        if (!core && !space_stop_and_copy(space, stop, error))
            return false;

        bool wants_registers =
            walk_threads(stacks, space, threads, most_frames) && !stop.keeps_registers;

        if (!wants_registers && !space_read_beyond_copies(space))
            break;
        stop.keeps_registers |= wants_registers;
    }

    return !core || !mapped_file_torn(&core->file.mapping) ||
           FAIL(error, "%s: changed while it was being read", core->file.header->path);
}

static bool are_alike(const struct stack *a, const struct stack *b)
{
    if (a->frames.count != b->frames.count || a->is_complete != b->is_complete ||
        a->distinction != b->distinction || !text_equal(text_of(a->error), text_of(b->error)))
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
        uint64_t hash = hash64(stack->error, text_of(stack->error).size,
                               stack->distinction + stack->is_complete);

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
    struct error ignored;

    for (size_t i = 0; i < stacks->count; i++) {
        for (size_t j = 0; !stacks->items[i].is_repeat && j < stacks->items[i].frames.count; j++)
            code_batch_add(&batch, stacks->items[i].frames.items[j].code.module);
    }

    /* Frames repeat, so they touch few pages of a stored index. It is not worth checking whole. */
    for (size_t i = 0; i < batch.count; i++) {
        if (module_check_stored(batch.items[i].module, &ignored))
            batch.items[i].count = 1;
    }
    code_batch_prepare(&batch);
}
