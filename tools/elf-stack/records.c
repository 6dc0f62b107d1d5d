/* elf-stack for scripts: JSON, and the columns of -o. */
#include <inttypes.h>

#include "cli/output.h"
#include "elf-stack/report.h"

/* Returns the number that the symbol's offset counts up to. */
static uint64_t fill_cells(struct report *report, const struct stack *stack, size_t depth,
                           struct cell *cells)
{
    const struct stack_frame *frame = &stack->frames.items[depth];

    report_symbolize(report, frame);
    set_stack_cells(cells, frame);
    cells[COLUMN_THREAD] = cell_number(stack->thread.id);
    cells[COLUMN_NAME] = cell_string(stack->thread.name[0] ? stack->thread.name : NULL);
    cells[COLUMN_DEPTH] = cell_number(depth);
    return frame->code.vaddr;
}

void print_records(struct report *report, const struct stack *stack)
{
    struct cell cells[COLUMN_COUNT] = {0};

    for (size_t depth = 0; depth < stack->frames.count; depth++) {
        uint64_t vaddr = fill_cells(report, stack, depth, cells);

        add_resolved_record(&report->table, output_buffer(), cells, &report->resolution, vaddr);
        output_end_record();
    }
}

static void add_signal(struct buffer *out, const struct signal_info *signal)
{
    AUTO_FREE char *name = signal_name(signal->number);

    buffer_format(out, "\"signal\":%u,", signal->number);
    add_json_text(out, "signal_name", name);
}

static void add_crash(struct buffer *out, const struct report *report, const struct crash *crash)
{
    const struct core *core = space_core(report->space);

    if (crash->signal.number)
        add_signal(out, &crash->signal);
    else
        add_json_text(out, "signal", NULL);

    if (core && core->command)
        add_json_text(out, "command", core->command);
    if (crash->signal.has_address)
        buffer_format(out, "\"fault_address\":\"0x%" PRIx64 "\",", crash->signal.address);
    if (crash->abort_message)
        add_json_text(out, "abort_message", crash->abort_message);

    add_json_text(out, "cause", cause_name(crash->cause));
    add_json_text(out, "cause_text", crash->text);
}

static void add_group(struct buffer *out, const struct stack_list *stacks,
                      const struct stack *stack)
{
    buffer_format(out, "\"threads\":[%u", stack->thread.id);
    for (size_t at = stack->next_alike; at; at = stacks->items[at].next_alike)
        buffer_format(out, ",%u", stacks->items[at].thread.id);
    buffer_add_string(out, "],");
}

/* Adds to the entry that was just written, by taking back its "},". */
static void add_entry_keys(struct buffer *out, const struct stack *stack, size_t depth)
{
    out->size -= 2;
    if (stack->frames.items[depth].has_gap)
        buffer_add_string(out, ",\"gap\":true");
    buffer_add_string(out, "},");
}

void print_json(struct report *report, const struct stack *stack)
{
    const struct thread *thread = &stack->thread;
    const struct crash *crash = report_crash_of(report, stack);
    struct buffer *out = output_buffer();
    struct cell cells[COLUMN_COUNT] = {0};

    buffer_format(out, "{\"thread\":%u,", thread->id);
    if (report->survey.stacks.is_grouped)
        add_group(out, &report->survey.stacks, stack);
    add_json_text(out, "name", thread->name[0] ? thread->name : NULL);

    if (thread->has_cpu)
        buffer_format(out, "\"cpu\":%u,", thread->cpu);
    if (thread->state)
        buffer_format(out, "\"state\":\"%c\",", thread->state);

    if (crash)
        add_crash(out, report, crash);
    else
        add_json_text(out, "signal", NULL);

    buffer_format(out, "\"complete\":%s,", stack->is_complete ? "true" : "false");
    if (stack->error)
        add_json_text(out, "error", stack->error);

    buffer_add_string(out, "\"stack\":[");
    for (size_t depth = 0; depth < stack->frames.count; depth++) {
        /* Here, since the last comma must still be in the buffer to be taken back. */
        output_end_record();

        uint64_t vaddr = fill_cells(report, stack, depth, cells);

        add_json_element(&report->table, out, cells, &report->resolution, vaddr);
        add_entry_keys(out, stack, depth);
    }

    end_json_stack(out);
    output_end_record();
}
