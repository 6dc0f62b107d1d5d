#include "elf-stack/values.h"

#include "base/escape.h"
#include "base/limits.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "elf-stack/messages.h"

struct question {
    const char *input;
    bool is_string;
};

static struct {
    bool arguments, locals;
    const char *frame;
    size_t depth;
    struct {
        struct question *items;
        size_t count, capacity;
    } questions;
} settings;

static void ask_for_value(const char *expression)
{
    *ARRAY_PUSH(&settings.questions) = (struct question){expression};
}

static void ask_for_string(const char *symbol)
{
    *ARRAY_PUSH(&settings.questions) = (struct question){symbol, true};
}

const struct option_spec value_options[] = {
    {"args", 0, NULL, "show each frame's arguments", .flag = &settings.arguments},
    {"locals", 0, NULL, "show each frame's arguments and local variables",
     .flag = &settings.locals},
    {"print", 0, "EXPR", "print only this value: a name, with *, ., -> and [N] (repeatable)",
     .action = ask_for_value},
    {"frame", 0, "N", "where --print looks: frame #N of the first thread",
     .string = &settings.frame},
    {"string", 0, "SYMBOL", "print only the text that this global holds or points to (repeatable)",
     .action = ask_for_string},
    {0},
};

static bool shows_variables(void)
{
    return settings.arguments || settings.locals;
}

bool values_are_wanted(void)
{
    struct text frame = text_of(settings.frame);
    uint64_t depth = ANY_DEPTH;
    bool prints = false;

    for (size_t i = 0; i < settings.questions.count; i++)
        prints |= !settings.questions.items[i].is_string;

    text_take_prefix(&frame, "#");
    if (settings.frame && (!text_parse_decimal(frame, &depth) || depth > LIMIT_FRAMES))
        cli_usage_error("--frame %s: not a frame's number", settings.frame);
    if (settings.frame && !prints)
        cli_usage_error("--frame says where --print looks; give --print too");
    if (settings.questions.count && shows_variables())
        cli_usage_error("--print and --string show no stack, so they do not go with --%s",
                        settings.locals ? "locals" : "args");

    settings.depth = (size_t)depth;
    return settings.questions.count || shows_variables();
}

const char *value_columns(void)
{
    return settings.locals ? ",arguments,locals" : settings.arguments ? ",arguments" : "";
}

static struct value_reader *reader_of(struct report *report)
{
    report->tail_calls.targets.space = report->space;
    if (!report->values)
        report->values = value_reader_open(&report->tail_calls);
    return report->values;
}

/* One value */

static void add_value_text(struct buffer *out, const struct shown_value *value)
{
    escape_text(out, value->name);
    buffer_add_string(out, value->value.data ? " = " : " = <");
    escape_text(out, value->value.data ? value->value : text_of(value->reason));
    buffer_add_string(out, !value->value.data ? ">\n" : value->is_later ? " (read later)\n" : "\n");
}

static void add_json_member(struct buffer *out, const char *key, struct text text)
{
    buffer_add_string(out, key);
    if (text.data)
        escape_json(out, text);
    else
        buffer_add_string(out, "null");
}

static void add_value_json(struct buffer *out, const char *opening, const struct shown_value *value)
{
    add_json_member(out, opening, value->name);
    add_json_member(out, ",\"type\":", value->type);
    add_json_member(out, ",\"value\":", value->value);
    if (!value->value.data)
        add_json_member(out, ",\"reason\":", text_of(value->reason));
    buffer_add_string(out, value->is_later ? ",\"later\":true}" : "}");
}

/* A frame's variables */

static bool read_variables(const struct frame_values *frame, size_t shown)
{
    struct report *report = frame->report;
    size_t count;

    shown_frames(&report->resolution, &count);
    return shows_variables() && shown < count &&
           values_of_function(reader_of(report), frame->stack, frame->depth, count - 1 - shown,
                              settings.locals, &report->variables);
}

void add_value_lines(struct buffer *out, const struct frame_values *frame, size_t shown)
{
    const struct shown_values *variables = &frame->report->variables;

    if (!read_variables(frame, shown))
        return;

    for (size_t i = 0; i < variables->count; i++) {
        buffer_add_char(out, '\t');
        add_value_text(out, &variables->items[i]);
    }
}

static void add_json_list(struct buffer *out, const struct shown_values *variables, size_t first,
                          size_t end)
{
    buffer_add_char(out, '[');
    for (size_t i = first; i < end; i++)
        add_value_json(out, i == first ? "{\"name\":" : ",{\"name\":", &variables->items[i]);
    buffer_add_char(out, ']');
}

void fill_value_cells(void *context, size_t shown, struct cell *cells)
{
    const struct frame_values *frame = context;
    const struct shown_values *variables = &frame->report->variables;
    struct buffer *json = &frame->report->variables_json;

    cells[COLUMN_ARGUMENTS] = cells[COLUMN_LOCALS] = (struct cell){0};
    if (!read_variables(frame, shown))
        return;

    json->size = 0;
    add_json_list(json, variables, 0, variables->argument_count);

    size_t middle = json->size;

    if (settings.locals)
        add_json_list(json, variables, variables->argument_count, variables->count);

    cells[COLUMN_ARGUMENTS] = cell_json(text_head(buffer_text(json), middle));
    cells[COLUMN_LOCALS] = cell_json(text_skip(buffer_text(json), middle));
}

/* --print and --string */

static void add_string_text(struct buffer *out, const struct shown_value *value)
{
    struct text rest = value->value;

    do {
        escape_text(out, text_take_field(&rest, '\n'));
        buffer_add_char(out, '\n');
    } while (rest.size);

    if (value->is_later)
        cli_say("%.*s: read after the process had run on", TEXT_ARGS(value->name));
}

/* False when --print was given a name that it did not find. */
static bool answer(struct report *report, struct question question)
{
    struct value_reader *reader = reader_of(report);
    struct buffer *out = output_buffer();
    struct shown_value value;
    struct error error;
    bool is_found = question.is_string
                        ? value_of_string(reader, question.input, &value, &error)
                        : value_of_expression(reader, &report->survey.stacks, settings.depth,
                                              question.input, &value, &error);

    if (!is_found)
        value = (struct shown_value){
            text_of(question.input),
            .reason = text_skip(text_of(error.message), strlen(question.input) + 2).data};
    else if (!value.value.data)
        error_set(&error, 0, "%s: %s", question.input, value.reason);

    if (table_json_wanted()) {
        add_value_json(out, "{\"input\":", &value);
        buffer_add_char(out, '\n');
    } else if (value.value.data) {
        (question.is_string ? add_string_text : add_value_text)(out, &value);
    }

    output_end_record();
    if (!value.value.data)
        cli_fail(&error);
    return is_found || question.is_string || error.kind != ERROR_NOT_FOUND;
}

bool print_asked_values(struct report *report)
{
    const struct stack_list *stacks = &report->survey.stacks;
    struct error error;

    if (settings.questions.count == 0)
        return false;
    if (table_wanted() && !table_json_wanted())
        cli_usage_error("--print and --string have no columns; use --json");

    /* A thread that is not there has been reported. */
    if (stacks->count == 0)
        return true;

    if (settings.depth != ANY_DEPTH && settings.depth >= stacks->items->frames.count) {
        error_set(&error, 0, "--frame %zu: thread %u has %zu frames, from #0", settings.depth,
                  stacks->items->thread.id, stacks->items->frames.count);
        cli_fatal(&error);
    }

    bool knows_all = true;

    for (size_t i = 0; i < settings.questions.count; i++)
        knows_all &= answer(report, settings.questions.items[i]);

    /* The variable may well exist, in a file whose DWARF is not here. */
    if (!knows_all && !command_context.settings.symbols_only)
        say_which_debug_files_lack(report);
    return true;
}
