/* elf-stack for scripts: JSON, and the columns of -o. */
#include <inttypes.h>

#include "cli/output.h"
#include "elf-stack/threads.h"
#include "elf-stack/values.h"

static void add_entry(struct report *report, const struct stack *stack, size_t depth,
                      struct cell *cells)
{
    const struct stack_frame *frame = &stack->frames.items[depth];
    struct frame_values values = {report, stack, depth};

    report_symbolize(report, frame);
    set_stack_cells(cells, frame);
    cells[COLUMN_THREAD] = cell_number(stack->thread.id);
    cells[COLUMN_NAME] = cell_string(stack->thread.name[0] ? stack->thread.name : NULL);
    cells[COLUMN_DEPTH] = cell_number(depth);
    cells[COLUMN_ARGUMENTS] = cells[COLUMN_LOCALS] = (struct cell){0};
    add_extended_record(
        &report->table, output_buffer(), cells, &report->resolution, frame->code.vaddr,
        (struct more_frame_cells){*value_columns() ? fill_value_cells : NULL, &values});
}

void print_records(struct report *report, const struct stack *stack)
{
    struct cell cells[COLUMN_COUNT] = {0};

    for (size_t depth = 0; depth < stack->frames.count; depth++) {
        add_entry(report, stack, depth, cells);
        output_end_record();
    }
}

void add_json_number(struct buffer *out, const char *key, uint64_t number)
{
    add_json_key(out, key);
    if (number)
        buffer_add_decimal(out, number);
    else
        buffer_add_string(out, "null");
    buffer_add_char(out, ',');
}

void end_json_object(struct buffer *out)
{
    out->size -= out->data[out->size - 1] == ',';
    buffer_add_string(out, "},");
}

static void add_signal(struct buffer *out, const struct signal_info *signal)
{
    AUTO_FREE char *name = signal_name(signal->number);

    buffer_format(out, "\"signal\":%u,", signal->number);
    add_json_text(out, "signal_name", name);
}

static void add_address(struct buffer *out, const char *key, const struct signal_info *signal)
{
    if (signal->has_address)
        buffer_format(out, "\"%s\":\"0x%" PRIx64 "\",", key, signal->address);
}

static void add_first_fault(struct buffer *out, const struct report *report,
                            const struct crash *crash)
{
    buffer_add_string(out, "\"first_fault\":{");
    add_signal(out, &crash->first_fault);
    add_address(out, "address", &crash->first_fault);
    if (!crash->first_fault.has_address)
        add_json_text(out, "address", NULL);
    if (report->shows_registers)
        add_registers_key(out, report, &crash->fault_registers, NULL);
    end_json_object(out);
}

static void add_crash(struct buffer *out, const struct report *report, const struct crash *crash)
{
    if (crash->signal.number)
        add_signal(out, &crash->signal);
    else
        add_json_text(out, "signal", NULL);

    if (crash->signal.number && crash->signalled_thread != crash->thread)
        add_json_number(out, "signalled_thread", crash->signalled_thread);
    add_address(out, "fault_address", &crash->signal);
    if (crash->abort_message)
        add_json_text(out, "abort_message", crash->abort_message);

    add_json_text(out, "cause", cause_name(crash->cause));
    add_json_text(out, "cause_text", crash->text);
    if (crash->first_fault.number)
        add_first_fault(out, report, crash);

    if (crash->exception_type) {
        buffer_add_string(out, "\"exception\":{");
        add_json_text(out, "type", crash->exception_type);
        add_json_text(out, "message", crash->exception_message);
        end_json_object(out);
    }

    if (crash->has_culprit && crash->culprit < report->survey.stacks.items->frames.count)
        buffer_format(out, "\"culprit\":%zu,", crash->culprit);
    else
        add_json_text(out, "culprit", NULL);
}

/* What is said of the whole process goes with its first thread. */
static void add_process(struct buffer *out, const struct report *report, const struct stack *stack)
{
    const struct survey *survey = &report->survey;
    const struct crash *crash = report_crash_of(report, stack);

    if (crash)
        add_crash(out, report, crash);
    else
        add_json_text(out, "signal", NULL);

    if (!crash && (stack != survey->stacks.items || crash_happened(&survey->crash)))
        return;

    if (!crash)
        add_json_text(out, "cause", NULL);
    add_json_text(out, "signature", survey->crash.signature);
    if (survey->command)
        add_json_text(out, "command", survey->command);
}

static void add_group(struct buffer *out, const struct stack_list *stacks,
                      const struct stack *stack)
{
    buffer_format(out, "\"threads\":[%u", stack->thread.id);
    for (size_t at = stack->next_alike; at; at = stacks->items[at].next_alike)
        buffer_format(out, ",%u", stacks->items[at].thread.id);
    buffer_add_string(out, "],");
}

/* Appends "script":[...] for the frames from `*next` on that are at `depth`, and a comma. */
static void add_script(struct buffer *out, const struct script *script, size_t *next, size_t depth)
{
    if (*next >= script->count || script->items[*next].depth != depth)
        return;

    buffer_add_string(out, "\"script\":[");
    for (; *next < script->count && script->items[*next].depth == depth; ++*next) {
        const struct script_frame *frame = &script->items[*next];

        buffer_add_string(out, "{\"language\":\"python\",");
        add_json_text(out, "function", frame->function);
        add_json_text(out, "qualified_name", frame->qualified_name);
        add_json_text(out, "source", frame->source);
        add_json_number(out, "line", frame->line);
        end_json_object(out);
    }

    out->size--;
    buffer_add_string(out, "],");
}

/* Adds to the entry that was just written, by taking back its last two characters. */
static void add_tail_calls(struct report *report, struct tail_chain chain, struct cell *cells)
{
    struct buffer *out = output_buffer();

    if (chain.count == 0)
        return;

    out->size -= 2;
    buffer_add_string(out, ",\"tail_calls\":[");

    for (size_t i = 0; i < chain.count; i++) {
        const struct code_address *code = &chain.items[i].code;

        report_symbolize_tail_call(report, &chain.items[i]);
        set_stack_cells(cells, &(struct stack_frame){*code});
        cells[STACK_ADDRESS] = cells[COLUMN_ARGUMENTS] = cells[COLUMN_LOCALS] = (struct cell){0};
        cells[STACK_METHOD] = cell_string("tail_call");
        add_json_element(&report->table, out, cells, &report->resolution, code->vaddr);
    }
    end_json_stack(out);
}

static void add_whole_entry(struct report *report, const struct stack *stack, size_t depth,
                            struct cell *cells)
{
    const struct table *table = &report->table;
    bool is_plain = !*value_columns() && !table_shows(table, COLUMN_THREAD) &&
                    !table_shows(table, COLUMN_NAME) && !table_shows(table, COLUMN_DEPTH);
    struct text known = frame_memo_find(&report->memo, stack, depth);
    struct buffer *out = output_buffer();
    size_t start = out->size;

    if (known.data) {
        buffer_add_text(out, known);
        return;
    }

    add_entry(report, stack, depth, cells);
    add_tail_calls(report, report_tail_calls(report, stack, depth), cells);
    if (is_plain)
        frame_memo_keep(&report->memo, stack, depth, text_skip(buffer_text(out), start));
}

/* Adds to the entry that was just written, by taking back its "},". */
static void add_entry_keys(struct buffer *out, const struct script *script, size_t *next,
                           size_t depth)
{
    out->size -= 2;
    buffer_add_char(out, ',');
    add_script(out, script, next, depth);
    end_json_object(out);
}

void print_json(struct report *report, const struct stack *stack)
{
    const struct thread *thread = &stack->thread;
    struct buffer *out = output_buffer();
    CLEANUP(script_deinit) struct script script = {0};
    size_t next = 0;
    struct cell cells[COLUMN_COUNT] = {0};

    buffer_format(out, "{\"thread\":%u,", thread->id);
    if (report->survey.stacks.is_grouped)
        add_group(out, &report->survey.stacks, stack);
    add_json_text(out, "name", thread->name[0] ? thread->name : NULL);

    if (thread->has_cpu)
        buffer_format(out, "\"cpu\":%u,", thread->cpu);

    add_process(out, report, stack);
    add_activity_keys(out, report, stack);
    if (report->shows_registers)
        add_registers_key(out, report, &thread->registers, thread);

    buffer_format(out, "\"complete\":%s,", stack->is_complete ? "true" : "false");
    if (stack->error)
        add_json_text(out, "error", stack->error);

    /* Python's frames beyond the end of the walk belong to no entry. */
    python_frames_of(&report->survey.python, stack, &script);
    while (next < script.count && script.items[next].depth < stack->frames.count)
        next++;
    add_script(out, &script, &next, stack->frames.count);
    next = 0;

    buffer_add_string(out, "\"stack\":[");
    for (size_t depth = 0; depth < stack->frames.count; depth++) {
        /* Here, since the last comma must still be in the buffer to be taken back. */
        output_end_record();

        add_whole_entry(report, stack, depth, cells);
        add_entry_keys(out, &script, &next, depth);
    }

    end_json_stack(out);
    output_end_record();
}
