#include "elf-stack/report.h"

#include <stdlib.h>

#include "cli/command.h"
#include "cli/messages.h"
#include "dump/dump.h"
#include "elf-stack/kernel.h"

bool report_read(struct report *report, const struct report_request *request, struct error *error)
{
    report->shows_registers = request->registers;
    report->most_frames = request->survey.most_frames;
    if (request->source.core && dump_recognise(request->source.core))
        return report_read_dump(report, request, error);

    report->space = space_open(&command_context, &request->source, error);
    return report->space && survey_read(&report->survey, report->space, &request->survey, error);
}

void report_deinit(struct report *report)
{
    value_reader_close(report->values);
    free(report->variables.items);
    buffer_deinit(&report->variables_json);
    tail_call_finder_deinit(&report->tail_calls);
    survey_deinit(&report->survey);
    resolution_deinit(&report->resolution);
    space_close(report->space);
    frame_memo_deinit(&report->memo);
    text_map_deinit(&report->reasons);
    free(report->title);
    *report = (struct report){0};
}

void report_symbolize(struct report *report, const struct stack_frame *frame)
{
    struct error error;

    if (code_symbolize(&frame->code, &report->resolution, &error))
        return;

    report->resolution.symbol = (struct index_symbol){0};
    report->resolution.frame_count = 0;
    cli_miss(&error);
}

void report_symbolize_tail_call(struct report *report, const struct tail_frame *call)
{
    struct resolution *resolution = &report->resolution;

    report_symbolize(report, &(struct stack_frame){call->code});
    if (call->has_site || resolution->frame_count == 0)
        return;

    struct frame function = resolution->frames[resolution->frame_count - 1];

    resolution->frames[0] = (struct frame){function.function, function.source};
    resolution->frame_count = 1;
}

struct tail_chain report_tail_calls(struct report *report, const struct stack *stack, size_t depth)
{
    report->tail_calls.targets.space = report->space;
    return tail_calls_of(&report->tail_calls, stack, depth);
}

const struct crash *report_crash_of(const struct report *report, const struct stack *stack)
{
    const struct survey *survey = &report->survey;

    /* Every processor's idle task has the ID 0. */
    if (dump_report(report->space))
        return stack->thread.has_panicked ? &survey->crash : NULL;

    return crash_happened(&survey->crash) && stack == survey->stacks.items &&
                   stack->thread.id == survey->crash.thread
               ? &survey->crash
               : NULL;
}
