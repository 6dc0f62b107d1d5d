/* The public calls on threads and stacks. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/space.h"
#include "dump/dump.h"
#include "unwind/stacks.h"

#define USUAL_DEPTH 64

static bool list_tasks(struct elfbox_space *space, struct error *error)
{
    struct stack_list *tasks = &space->dumped;

    space->threads.count = 0;
    if (!stacks_read(tasks, space->space, (struct stop_request){0}, 0, error) ||
        !runtime_check_cancelled(error))
        return false;

    for (size_t i = 0; i < tasks->count; i++)
        *ARRAY_PUSH(&space->threads) = tasks->items[i].thread;
    if (dump_report(space->space)->shortfall)
        report_warning("%s", dump_report(space->space)->shortfall);
    return true;
}

static bool list_threads(struct api_call *call, struct error *error)
{
    struct elfbox_space *space = call->handle;
    struct thread_list *threads = &space->threads;

    if (space->kernel && space->path && !list_tasks(space, error))
        return false;
    if (!space->kernel)
        space_list_threads(space->space, threads);

    space->shown_threads =
        must_realloc(space->shown_threads, threads->count + 1, sizeof(struct elfbox_thread));
    space->thread_pointers = must_realloc((void *)space->thread_pointers, threads->count + 1,
                                          sizeof(struct elfbox_thread *));

    for (size_t i = 0; i < threads->count; i++) {
        const struct thread *thread = &threads->items[i];

        space->shown_threads[i] = (struct elfbox_thread){thread->id, thread->signal,
                                                         thread->name[0] ? thread->name : NULL};
        space->thread_pointers[i] = &space->shown_threads[i];
    }

    space->thread_pointers[threads->count] = NULL;
    return call_give(call, (const void *)space->thread_pointers);
}

enum elfbox_status elfbox_space_threads(struct elfbox_space *space,
                                        const struct elfbox_thread *const **threads, size_t *count)
{
    enum elfbox_status status =
        call_make(&(struct api_call){.handle = space, .output = (void *)threads}, list_threads);

    if (count)
        *count = status == ELFBOX_OK ? space->threads.count : 0;
    return status;
}

/* The walker has placed the frame already. Only a frame that it found no module for is sought
 * again. */
static inline void add_frame(struct naming *naming, struct code_address *code, bool has_gap)
{
    struct elfbox_answer *answer = naming_add(naming, code);

    if (code->module ? !(naming->call->flags & ELFBOX_NO_NAMES)
                     : find_address(naming, code->address, code->is_return_address, code, answer))
        naming_look_up(naming, answer, code);

    if (has_gap) {
        answer->flags |= ELFBOX_ANSWER_AFTER_GAP;
        naming_fall_short(naming, ELFBOX_INCOMPLETE,
                          "a frame may be missing, where a frame pointer was followed");
    }
}

static bool name_stack(struct api_call *call, const struct stack *stack, struct error *error)
{
    CLEANUP(naming_deinit) struct naming naming;

    naming_init(&naming, call, stack->frames.count);
    for (size_t i = 0; i < stack->frames.count; i++) {
        struct code_address code = stack->frames.items[i].code;

        add_frame(&naming, &code, stack->frames.items[i].has_gap);
    }

    if (stack->error)
        naming_fall_short(&naming, ELFBOX_INCOMPLETE, stack->error);
    return naming_finish(&naming, error);
}

static bool unwind_thread(struct api_call *call, struct error *error)
{
    const struct elfbox_space *space = call->handle;
    CLEANUP(stacks_deinit) struct stack_list stacks = {0};
    size_t index =
        ((uintptr_t)call->input - (uintptr_t)space->shown_threads) / sizeof *space->shown_threads;

    if (index >= space->threads.count)
        return call_refuse(call, "the thread is not from this space's last list");
    if (space->kernel)
        return name_stack(call, &space->dumped.items[index], error);
    if (space->origin == FROM_PROCESS && !(space->options.flags & ELFBOX_SPACE_MAY_STOP))
        return call_refuse(call, "the space was opened without ELFBOX_SPACE_MAY_STOP");

    uint32_t id = space->threads.items[index].id;
    bool is_named = stacks_read(&stacks, space_of(call), (struct stop_request){&id, 1}, 0, error) &&
                    (stacks.count ? name_stack(call, stacks.items, error)
                                  : FAIL_AS(error, ERROR_NOT_FOUND, "thread %u: has exited", id));

    /* The process runs on, so the snapshot must not answer for it. */
    if (space->origin == FROM_PROCESS)
        space_drop_snapshot(space->space);
    return is_named;
}

enum elfbox_status elfbox_unwind_thread(struct elfbox_space *space,
                                        const struct elfbox_thread *thread, unsigned flags,
                                        struct elfbox_result **result)
{
    struct api_call call = {.handle = space,
                            .input = thread,
                            .flags = flags,
                            .allowed_flags = NAMING_FLAGS,
                            .output = result};

    return call_make(&call, unwind_thread);
}

/* Samples */

static void take_target(struct frame_target *target, const struct elf_file *elf)
{
    if (elf && !target->arch)
        *target = (struct frame_target){elf->arch, elf->is_64, elf->big_endian};
}

static void take_target_of_code(void *target, const struct location *location,
                                const struct error *error)
{
    if (!error && location->is_code)
        take_target(target, location->object->elf ? location->object->elf
                                                  : object_runtime_file(location->object));
}

/* The files that are mapped tell the architecture. */
static bool find_target(struct elfbox_space *own, struct space *space, struct frame_target *target,
                        struct error *error)
{
    if (!own->target.arch)
        take_target(&own->target, space_process_header(space));
    if (!own->target.arch)
        space_visit(space, take_target_of_code, &own->target);

    *target = own->target;
    if (!target->arch)
        return FAIL_AS(error, ERROR_NOT_FOUND,
                       "none of the mapped files was found, so the architecture is unknown");
    return target->arch->unwind ||
           FAIL_UNSUPPORTED(error, "the stacks of this architecture cannot be walked");
}

static bool read_registers(struct api_call *call, const struct elfbox_sample *sample,
                           const struct unwind_abi *abi, struct registers *registers)
{
    if ((sample->register_count && !sample->registers) ||
        (sample->perf_mask && !sample->perf_registers) || (sample->stack_size && !sample->stack))
        return call_refuse(call, "the sample: one of its arrays is a null pointer");

    if (sample->perf_mask) {
        struct register_words words = register_words_of(abi->perf_registers, sample->perf_mask);
        struct span array = {(const uint8_t *)sample->perf_registers,
                             8 * (size_t)__builtin_popcountll(sample->perf_mask)};

        registers_read_words(registers, &words, cursor_over(array, BYTE_ORDER == BIG_ENDIAN));
    }

    for (size_t i = 0; i < sample->register_count; i++)
        register_set(registers, unwind_register(abi, sample->registers[i].number),
                     sample->registers[i].value);
    if (sample->pc || !register_is_known(registers, REGISTER_PC))
        register_set(registers, REGISTER_PC, sample->pc);

    return register_is_known(registers, abi->sp) ||
           call_refuse(call, "the sample: it has no stack pointer");
}

/* Finding the file offset takes as long as a step, so the tag keeps vaddr - offset, plus one. */
static void place_site(struct site *site, struct code_address *code)
{
    if (site->tag) {
        *code = (struct code_address){site->address,
                                      site->object,
                                      site->module,
                                      site->vaddr,
                                      site->vaddr - (site->tag - 1),
                                      .has_vaddr = true,
                                      .has_offset = true,
                                      .is_return_address = !site->rule.is_exact};
        return;
    }

    *code = site_code(site);
    if (code->has_offset && code->vaddr - code->offset < UINT32_MAX)
        site->tag = (uint32_t)(code->vaddr - code->offset) + 1;
}

static bool unwind_sample(struct api_call *call, struct error *error)
{
    struct elfbox_space *own = call->handle;
    struct elfbox_context *context = call->context;
    struct registers registers = {0};
    struct walk_start start = {.space = space_of(call), .registers = &registers};
    struct elfbox_sample sample;
    struct walk walk;

    if (!call->input || !copy_sized(&sample, sizeof sample,
                                    END_OF(struct elfbox_sample, stack_address), call->input))
        return call_refuse(call, "the sample: it is a null pointer, " BAD_STRUCT);

    space_follow(start.space, false);
    if (!find_target(own, start.space, &start.target, error) ||
        !read_registers(call, &sample, start.target.arch->unwind, &registers))
        return false;

    if (!context->sites)
        context->sites = must_calloc(1, sizeof *context->sites);

    start.cache = context->sites;
    start.stack.start = sample.stack_address ? sample.stack_address
                                             : registers.values[start.target.arch->unwind->sp];
    start.stack.bytes = (struct span){sample.stack, sample.stack_size};
    start.reads_only_copy = sample.stack && own->origin == FROM_PROCESS;

    CLEANUP(naming_deinit) struct naming naming;

    naming_init(&naming, call, USUAL_DEPTH);
    for (walk_init(&walk, &start); !call_is_cancelled(call) && walk_next(&walk);) {
        struct code_address code;

        place_site(walk.site, &code);
        add_frame(&naming, &code, walk.has_gap);
    }

    if (walk.end != WALK_COMPLETE && walk.end != WALK_GOES_ON) {
        if (walk.end == WALK_NO_MEMORY && sample.stack && !own->options.read)
            error_set(error, 0, "the memory at 0x%" PRIx64 " is outside the copy of the stack",
                      walk.end_address);
        else
            walk_explain(&walk, error);
        naming_fall_short(&naming, ELFBOX_INCOMPLETE, error->message);
    }
    return naming_finish(&naming, error);
}

enum elfbox_status elfbox_unwind(struct elfbox_space *space, const struct elfbox_sample *sample,
                                 unsigned flags, struct elfbox_result **result)
{
    struct api_call call = {.handle = space,
                            .input = sample,
                            .flags = flags,
                            .allowed_flags = NAMING_FLAGS,
                            .output = result};

    return call_make(&call, unwind_sample);
}
