#include "inspect/values.h"

#include "base/escape.h"
#include "inspect/value_global.h"
#include "inspect/value_location.h"
#include "inspect/value_printer.h"
#include "inspect/value_query.h"

#define LONGEST_STRING ((size_t)1 << 20)

static void start_value(struct value_reader *reader)
{
    arena_deinit(&reader->scratch);
    reader->text.size = 0;
    reader->is_later = false;
    reader->evaluations = 0;
}

/* One of which no part is there is missing as a whole. */
static void show(struct value_reader *reader, struct value value, struct shown_value *shown)
{
    struct printer printer = {reader, &reader->text};

    print_value(&printer, value);

    if (reader_has_torn_file(reader)) {
        shown->reason = "a file changed while it was being read";
    } else if (printer.first_reason && !printer.has_shown) {
        shown->reason = arena_copy(&reader->results, text_of(printer.first_reason)).data;
    } else {
        shown->value = arena_copy(&reader->results, buffer_text(&reader->text));
        shown->is_later = reader->is_later;
    }
}

bool values_of_function(struct value_reader *reader, const struct stack *stack, size_t depth,
                        size_t inline_level, bool with_locals, struct shown_values *values)
{
    struct value_frame frame;

    arena_deinit(&reader->results);
    values->count = values->argument_count = 0;
    if (!frame_init(&frame, reader, stack, depth) || inline_level >= frame.scopes->function_count)
        return false;

    struct function_scope *function = &frame.scopes->functions[inline_level];

    scope_list_variables(reader, frame.scopes, function);

    for (size_t i = 0; i < function->variable_count; i++) {
        const struct variable *variable = &function->variables[i];

        if (!variable->is_argument && !with_locals)
            break;

        struct shown_value *shown = ARRAY_PUSH(values);

        *shown = (struct shown_value){variable->name, variable->type_name};
        values->argument_count += variable->is_argument;
        start_value(reader);
        show(reader, value_of_variable(&frame, variable), shown);
    }
    return true;
}

bool value_of_expression(struct value_reader *reader, const struct stack_list *stacks, size_t depth,
                         const char *expression, struct shown_value *shown, struct error *error)
{
    struct value value;

    arena_deinit(&reader->results);
    start_value(reader);
    *shown = (struct shown_value){text_of(expression)};

    if (!query_evaluate(reader, stacks, depth, shown->name, &value, &shown->type, error)) {
        error_prefix(error, expression);
        return false;
    }

    show(reader, value, shown);
    return true;
}

static bool holds_text(struct text text)
{
    for (size_t size; text.size; text = text_skip(text, size)) {
        size = utf8_character_size(text);
        if (size == 0 || ((uint8_t)*text.data < ' ' && !strchr("\t\n\r\033", *text.data)))
            return false;
    }
    return true;
}

/* A variable as wide as a pointer is taken for one if it leads somewhere, or holds no text. */
static bool read_global_text(struct value_reader *reader, uint64_t address, uint64_t size,
                             struct text *type)
{
    struct buffer *text = &reader->text;
    uint64_t pointer = 0;
    bool may_point = size == reader->word_size || size == 0;

    if ((may_point && !reader_read_number(reader, address, reader->word_size, &pointer)) ||
        !reader_read_string(reader, address, 1,
                            size ? MIN_OF(size, LONGEST_STRING) : LONGEST_STRING, text))
        return false;

    bool is_text = holds_text(buffer_text(text));

    if (!may_point || (text->size && is_text && !space_mapping_at(reader->space, pointer))) {
        *type = text_of("char []");
        return is_text || reader_fail(reader, "it is neither text nor a pointer");
    }

    *type = text_of("char *");
    text->size = 0;
    return pointer ? reader_read_string(reader, pointer, 1, LONGEST_STRING, text)
                   : reader_fail(reader, "it is a null pointer");
}

bool value_of_string(struct value_reader *reader, const char *symbol, struct shown_value *shown,
                     struct error *error)
{
    uint64_t address;
    uint64_t size;

    start_value(reader);
    *shown = (struct shown_value){text_of(symbol)};

    if (!global_find_symbol(reader->space, shown->name, &address, &size, error)) {
        error_prefix(error, symbol);
        return false;
    }

    if (!read_global_text(reader, address, size, &shown->type)) {
        shown->reason = reader->reason;
        return true;
    }

    buffer_add_string(&reader->text, reader->text.size == LONGEST_STRING ? "..." : "");
    shown->value = arena_copy(&reader->scratch, buffer_text(&reader->text));
    shown->is_later = reader->is_later;
    return true;
}
