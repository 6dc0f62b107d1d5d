#include "inspect/survey.h"

#include <stdlib.h>

#include "base/hash.h"
#include "inspect/calls.h"
#include "inspect/command_line.h"
#include "inspect/system_call.h"

/* Enough to tell a lock from other futexes, and to name its waiter. */
#define FRAMES_OF_A_WAIT 64
#define FRAMES_OF_A_CALL 4

void survey_deinit(struct survey *survey)
{
    stacks_deinit(&survey->stacks);
    crash_deinit(&survey->crash);
    waits_deinit(&survey->waits);
    python_deinit(&survey->python);
    free(survey->command);
    *survey = (struct survey){0};
}

static void put_crashed_thread_first(struct survey *survey)
{
    struct stack *stacks = survey->stacks.items;

    for (size_t i = 0; survey->crash.signal.number && i < survey->stacks.count; i++) {
        struct stack stack = stacks[i];

        stacks[i].thread.signal = 0;
        if (stack.thread.id != survey->crash.thread)
            continue;

        stack.thread.signal = (uint16_t)survey->crash.signal.number;
        memmove(stacks + 1, stacks, i * sizeof stack);
        stacks[0] = stack;
    }
}

/* Hangs */

static void copy_while_stopped(struct space *space, void *argument)
{
    struct survey *survey = argument;

    waits_copy(&survey->waits, space);
    if (python_is_readable(&survey->python))
        python_read_threads(&survey->python);
}

/* Locks and Python's frames change once a process runs on. One with neither has a shorter stop. */
static void ask_for_copies(struct stop_request *stop, struct survey *survey)
{
    stop->while_stopped = copy_while_stopped;
    stop->argument = survey;
    stop->needs_stop = python_is_readable(&survey->python) ? NULL : thread_may_wait_for_lock;
}

static bool stands_still(const struct stack *before, const struct stack *now)
{
    return before->frames.count && now->frames.count &&
           before->frames.items->code.address == now->frames.items->code.address &&
           before->frames.items->sp == now->frames.items->sp;
}

/* Our first stop woke the sleepers. One that has yet to lie down again would pass for running. */
static bool read_again(struct survey *survey, struct space *space, struct stop_request stop,
                       size_t most_frames, struct error *error)
{
    CLEANUP(stacks_deinit) struct stack_list first = survey->stacks;
    CLEANUP(number_map_deinit) struct number_map positions = {0};

    ask_for_copies(&stop, survey);
    survey->stacks = (struct stack_list){0};
    if (!stacks_read(&survey->stacks, space, stop, most_frames, error))
        return false;

    for (size_t i = 0; i < first.count; i++)
        number_map_put(&positions, first.items[i].thread.id, i + 1);

    for (size_t i = 0; i < survey->stacks.count; i++) {
        struct stack *stack = &survey->stacks.items[i];
        uint64_t position = number_map_get(&positions, stack->thread.id);
        const struct stack *before = position ? &first.items[position - 1] : NULL;

        if (before && before->thread.call.is_known && !stack->thread.call.is_known &&
            stands_still(before, stack)) {
            stack->thread.state = before->thread.state;
            stack->thread.call = before->thread.call;
        }
    }
    return true;
}

/* A lock's holder may wait in turn, so it takes every thread to find a deadlock. */
static bool may_hang_on_lock(const struct survey *survey, struct space *space)
{
    for (size_t i = 0; i < survey->stacks.count; i++) {
        if (thread_may_wait_for_lock(space, &survey->stacks.items[i].thread))
            return true;
    }
    return false;
}

/* The stacks are read again where they show that more is needed. */
static bool read_locks_and_scripts(struct survey *survey, struct space *space,
                                   struct stop_request *stop, size_t most_frames,
                                   struct error *error)
{
    bool is_live = !space_core(space);
    bool knew_python = python_is_readable(&survey->python);

    for (size_t i = 0; i < survey->stacks.count; i++)
        python_find(&survey->python, space, &survey->stacks.items[i]);
    if (!is_live)
        waits_copy(&survey->waits, space);

    /* Whoever sent the signal may have seen the process hang. */
    bool is_partial = stop->thread_count || (most_frames && most_frames < FRAMES_OF_A_WAIT);
    bool needs_all = is_partial && survey->waits.count &&
                     (survey->crash.cause == CAUSE_SENT || may_hang_on_lock(survey, space));
    bool reads_again =
        needs_all || (is_live && !knew_python && python_is_readable(&survey->python));

    if (needs_all) {
        stop->thread_count = 0;
        most_frames = most_frames ? MAX_OF(most_frames, FRAMES_OF_A_WAIT) : 0;
    }

    if (reads_again && !read_again(survey, space, *stop, most_frames, error))
        return false;

    waits_explain(&survey->waits, space, &survey->stacks);
    return true;
}

/* For a process that did not die by itself, the deadlock is the bug. */
static void sign_deadlock(struct survey *survey, struct space *space)
{
    CLEANUP(string_list_deinit) struct string_list places = {0};
    struct buffer signature = {0};

    for (size_t i = 0; i < survey->stacks.count; i++) {
        const struct wait *wait = waits_of(&survey->waits, survey->stacks.items[i].thread.id);

        if (wait && wait->deadlock)
            *ARRAY_PUSH(&places) = stack_signature(space, &survey->stacks.items[i]);
    }

    if (!places.count)
        return;

    string_list_sort(&places);
    for (size_t i = 0; i < places.count; i++) {
        if (i == 0 || strcmp(places.items[i], places.items[i - 1]) != 0)
            buffer_format(&signature, "%s%s", i ? ", " : "deadlock ", places.items[i]);
    }

    buffer_string(&signature);
    free(survey->crash.signature);
    survey->crash.signature = signature.data;
}

bool survey_read(struct survey *survey, struct space *space, const struct survey_request *request,
                 struct error *error)
{
    struct stop_request stop = request->stop;

    /* A thread's name is not known until it has been read. */
    if (request->thread_names.count)
        stop.thread_count = 0;

    bool is_whole = !stop.thread_count && !request->only_crashed && !request->most_frames;

    if (!is_whole)
        crash_explain(&survey->crash, space, NULL, &survey->python);
    if (request->only_crashed && survey->crash.thread) {
        stop.threads = &survey->crash.thread;
        stop.thread_count = 1;
    }

    if (space_live(space)) {
        python_find_by_name(&survey->python, space);
        ask_for_copies(&stop, survey);
    }

    if (!stacks_read(&survey->stacks, space, stop, request->most_frames, error))
        return false;
    if (is_whole)
        crash_explain(&survey->crash, space, &survey->stacks, &survey->python);
    if (!read_locks_and_scripts(survey, space, &stop, request->most_frames, error))
        return false;

    if (!crash_happened(&survey->crash) || survey->crash.cause == CAUSE_SENT)
        sign_deadlock(survey, space);
    if (space_core(space) || !stop.thread_count)
        survey->thread_count = space_threads(space)->count;

    survey->command = command_line_of(space);
    put_crashed_thread_first(survey);
    return true;
}

/* Choosing what to show */

static bool is_wanted(const struct survey *survey, const struct survey_request *request,
                      const struct thread *thread)
{
    if (request->only_crashed)
        return thread == &survey->stacks.items->thread && crash_happened(&survey->crash);

    for (size_t i = 0; i < request->thread_names.count; i++) {
        if (thread_has_name(thread, request->thread_names.items[i]))
            return true;
    }
    return (request->stop.thread_count || !request->thread_names.count) &&
           stop_request_wants(request->stop, thread->id);
}

static void cut_stack(struct stack *stack, size_t most_frames)
{
    if (!most_frames || stack->frames.count <= most_frames)
        return;

    stack->frames.count = most_frames;
    stack->is_complete = false;
    free(take_pointer(&stack->error));
}

void survey_narrow(struct survey *survey, const struct survey_request *request)
{
    struct stack_list *stacks = &survey->stacks;
    size_t kept = 0;

    for (size_t i = 0; i < stacks->count; i++) {
        if (is_wanted(survey, request, &stacks->items[i].thread)) {
            cut_stack(&stacks->items[i], request->most_frames);
            stacks->items[kept++] = stacks->items[i];
        } else {
            stack_deinit(&stacks->items[i]);
        }
    }
    stacks->count = kept;
}

void survey_group(struct survey *survey)
{
    for (size_t i = 0; i < survey->stacks.count; i++) {
        struct stack *stack = &survey->stacks.items[i];
        const struct wait *wait = waits_of(&survey->waits, stack->thread.id);
        CLEANUP(script_deinit) struct script script = {0};
        uint64_t hash = wait ? wait->address : 0;

        /* Each thread of a deadlock is shown by itself. */
        if (wait && wait->deadlock)
            hash = stack->thread.id;

        python_frames_of(&survey->python, stack, &script);
        for (size_t j = 0; j < script.count; j++) {
            const struct script_frame *frame = &script.items[j];

            hash = hash64(frame->function, strlen(frame->function), hash + frame->line);
            hash = hash64(frame->source, strlen(frame->source), hash);
        }
        stack->distinction ^= hash;
    }
    stacks_group(&survey->stacks);
}

struct system_call survey_call_of(struct space *space, const struct thread *thread)
{
    return space_core(space) ? system_call_of(space, thread) : thread->call;
}

/* After any stop, ours too, the kernel resumes three kinds of timed wait as restart_syscall. */
char *survey_call_name(struct space *space, const struct stack *stack,
                       const struct system_call *call)
{
    AUTO_FREE char *name = system_call_name(space, call);
    CLEANUP(calls_deinit) struct call_list calls = {0};

    if (text_is(text_of(name), "restart_syscall"))
        calls_add_frames(&calls, stack, 0, FRAMES_OF_A_CALL);

    const struct call_name *wrapper = calls_find(&calls, "clock_nanosleep|nanosleep|poll");

    if (wrapper)
        return must_strdup(wrapper->name);
    if (calls_find(&calls, "pthread_*|sem_*|__futex_*|runtime.futex"))
        return must_strdup("futex");
    return take_pointer(&name);
}
