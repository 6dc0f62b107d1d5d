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

static void add_crash(struct buffer *out, const struct report *report, const struct thread *thread)
{
    const struct core *core = space_core(report->space);
    AUTO_FREE char *name = signal_name(thread->signal);

    buffer_format(out, "\"signal\":%u,", thread->signal);
    add_json_text(out, "signal_name", name);

    if (core->command)
        add_json_text(out, "command", core->command);
    if (core->has_fault_address)
        buffer_format(out, "\"fault_address\":\"0x%" PRIx64 "\",", core->fault_address);
    if (report->abort_message)
        add_json_text(out, "abort_message", report->abort_message);
}

static void add_group(struct buffer *out, const struct stack_list *stacks,
                      const struct stack *stack)
{
    buffer_format(out, "\"threads\":[%u", stack->thread.id);
    for (size_t at = stack->next_alike; at; at = stacks->items[at].next_alike)
        buffer_format(out, ",%u", stacks->items[at].thread.id);
    buffer_add_string(out, "],");
}

void print_json(struct report *report, const struct stack *stack)
{
    const struct thread *thread = &stack->thread;
    struct buffer *out = output_buffer();
    struct cell cells[COLUMN_COUNT] = {0};

    buffer_format(out, "{\"thread\":%u,", thread->id);
    if (report->stacks.is_grouped)
        add_group(out, &report->stacks, stack);
    add_json_text(out, "name", thread->name[0] ? thread->name : NULL);

    if (thread->signal)
        add_crash(out, report, thread);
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
    }

    end_json_stack(out);
    output_end_record();
}
