#include "inspect/survey.h"

#include <stdlib.h>

void survey_deinit(struct survey *survey)
{
    stacks_deinit(&survey->stacks);
    crash_deinit(&survey->crash);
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

bool survey_read(struct survey *survey, struct space *space, const struct survey_request *request,
                 struct error *error)
{
    struct stop_request stop = request->stop;

    /* A thread's name is not known until it has been read. */
    if (request->thread_names.count)
        stop.thread_count = 0;

    bool is_whole = !stop.thread_count && !request->only_crashed && !request->most_frames;

    if (!is_whole)
        crash_explain(&survey->crash, space, NULL);
    if (request->only_crashed && survey->crash.thread) {
        stop.threads = &survey->crash.thread;
        stop.thread_count = 1;
    }

    if (!stacks_read(&survey->stacks, space, stop, request->most_frames, error))
        return false;
    if (is_whole)
        crash_explain(&survey->crash, space, &survey->stacks);

    if (space_core(space) || !stop.thread_count)
        survey->thread_count = space_threads(space)->count;
    put_crashed_thread_first(survey);
    return true;
}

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
