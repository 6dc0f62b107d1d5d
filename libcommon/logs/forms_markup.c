/* Symbolizer markup as a form of frame. */
#include "logs/parsers.h"

bool take_markup(struct text *text, struct markup_element *element)
{
    size_t end = strlen("{{{");
    struct error ignored;

    /* Stopping at the next brace keeps a line of many "{" from being read over and over. */
    while (end < text->size && text->data[end] != '{' && text->data[end] != '}')
        end++;

    struct text candidate = text_head(*text, end + strlen("}}}"));

    if (!markup_take(&candidate, element) || !markup_parse(element, false, &ignored))
        return false;

    *text = text_skip(*text, element->whole.size);
    return true;
}

bool parse_markup(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct markup_element element;

    (void)scanner;
    if (!take_markup(rest, &element))
        return false;

    /* A program may mark up any address that it likes. */
    frame->needs_no_call = true;
    frame->address = element.address;
    frame->depth = element.depth;

    /* The sanitizers give no suffix, and their frame 0 may be a fault's exact address. */
    if (element.says_ra)
        frame->pc_kind = PC_RETURN;
    else if (element.depth && !element.says_pc)
        frame->pc_kind = PC_MAYBE_DECREMENTED;

    switch (element.kind) {
    case MARKUP_SYMBOL:
        frame->style = STYLE_MARKUP_SYMBOL;
        frame->number_kinds = 0;
        frame->symbol = element.fields[0];
        return element.count == 1 && frame->symbol.size;
    case MARKUP_DATA:
        frame->style = STYLE_MARKUP_DATA;
        return frame->may_be_data = true;
    case MARKUP_BT:
        frame->style = STYLE_MARKUP_FRAME;
        return frame->has_depth = true;
    default:
        frame->style = STYLE_MARKUP_CODE;
        return element.kind == MARKUP_PC;
    }
}
