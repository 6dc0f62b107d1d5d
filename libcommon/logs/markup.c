#include "logs/markup.h"

#include "logs/parsers.h"

bool markup_take(struct text *text, struct markup_element *element)
{
    struct text rest = *text;
    size_t size = 0;

    if (!text_take_prefix(&rest, "{{{"))
        return false;

    while (size < rest.size && rest.data[size] != '}' && rest.data[size] != '{')
        size++;

    struct text body = text_head(rest, size);

    rest = text_skip(rest, size);
    *element = (struct markup_element){0};
    while (body.size && element->count < MARKUP_MOST_FIELDS)
        element->fields[element->count++] = text_take_field(&body, ':');

    if (body.size || !text_take_prefix(&rest, "}}}"))
        return false;

    *text = rest;
    return true;
}

/* The address, and then "ra", "pc" or nothing. */
static bool read_code_fields(const struct text *fields, struct log_frame *frame)
{
    if (text_is(fields[1], "ra"))
        frame->pc_kind = PC_RETURN;
    else if (text_is(fields[1], "pc"))
        frame->pc_kind = PC_EXACT;
    else if (fields[1].size)
        return false;

    return text_parse_hex(fields[0], &frame->address);
}

bool parse_markup(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct markup_element element;
    const struct text *fields = element.fields;

    (void)scanner;
    if (!markup_take(rest, &element))
        return false;

    /* A program may mark up any address that it likes. */
    frame->needs_no_call = true;
    frame->number_kinds = NUMBER_IS_ADDRESS;
    if (text_is(fields[0], "symbol")) {
        frame->style = STYLE_MARKUP_SYMBOL;
        frame->number_kinds = 0;
        frame->symbol = fields[1];
        return element.count == 2 && frame->symbol.size;
    }
    if (text_is(fields[0], "data")) {
        frame->style = STYLE_MARKUP_DATA;
        frame->may_be_data = true;
        return text_parse_hex(fields[1], &frame->address);
    }
    if (text_is(fields[0], "pc")) {
        frame->style = STYLE_MARKUP_CODE;
        return read_code_fields(fields + 1, frame);
    }
    if (!text_is(fields[0], "bt") || !text_parse_decimal(fields[1], &frame->depth))
        return false;

    /* The sanitizers give no suffix, and their frame 0 may be a fault's exact address. */
    frame->style = STYLE_MARKUP_FRAME;
    frame->has_depth = true;
    frame->pc_kind = frame->depth ? PC_MAYBE_DECREMENTED : PC_EXACT;
    return read_code_fields(fields + 2, frame);
}
