#include "logs/parsers.h"

#include <ctype.h>

#include "base/memory.h"

/* Giving up at this depth keeps a line of many "(" from being read over and over. */
#define DEEPEST_PARENTHESES 12

bool take_parenthesized(struct text *text, struct text *inside)
{
    size_t depth = 0;

    for (size_t at = 0; at < text->size && depth < DEEPEST_PARENTHESES; at++) {
        depth += text->data[at] == '(';
        if (depth == 0)
            break;

        if (text->data[at] == ')' && --depth == 0) {
            *inside = text_skip(text_head(*text, at), 1);
            *text = text_skip(*text, at + 1);
            return true;
        }
    }
    return false;
}

bool take_bracketed_address(struct text *text, uint64_t *address)
{
    struct text rest = log_skip_spaces(*text);

    if (!text_take_prefix(&rest, "[") || !log_take_0x(&rest, address) ||
        !text_take_prefix(&rest, "]")) {
        *address = 0;
        return false;
    }

    *text = rest;
    return true;
}

void take_build_id(struct text *text, struct log_frame *frame)
{
    struct text rest = log_skip_spaces(*text);

    if (!text_take_prefix(&rest, "(BuildId: "))
        return;

    struct text build_id = log_take_hex_digits(&rest);

    if (build_id.size && text_take_prefix(&rest, ")")) {
        frame->build_id = build_id;
        *text = rest;
    }
}

bool split_offset(struct text place, const char *sign, struct text *name, uint64_t *offset)
{
    size_t at = log_find_last(place, sign);

    if (at == place.size || !text_parse_hex(text_skip(place, at + strlen(sign)), offset))
        return false;

    *name = text_head(place, at);
    return true;
}

bool take_object_and_vaddr(struct text *text, struct log_frame *frame)
{
    struct text path;

    if (!take_parenthesized(text, &path) || !split_offset(path, "+0x", &path, &frame->number) ||
        !path.size)
        return false;

    take_build_id(text, frame);
    set_object(frame, path);
    frame->number_kinds = NUMBER_IS_VADDR;
    return true;
}

static bool is_no_name(struct text name)
{
    static const char *const spellings[] = {
        "[unknown]", "(unknown)", "<unknown>", "<unknown function>", "(below main)", "<null>",
        "??",        "???",       "n/a"};

    for (size_t i = 0; name.size && i < COUNT_OF(spellings); i++) {
        if (name.data[0] == spellings[i][0] && text_is(name, spellings[i]))
            return true;
    }
    return name.size == 0 || text_starts_with(name, "0x");
}

void set_symbol(struct log_frame *frame, struct text words)
{
    size_t at = words.size;

    while (at > 0 && (hex_digit_value(words.data[at - 1]) >= 0 || words.data[at - 1] == 'x'))
        at--;

    struct text name = text_trim(text_head(words, at));
    struct text offset = text_skip(words, at);

    frame->has_symbol_offset =
        log_drop_suffix(&name, "+") &&
        (text_starts_with(offset, "0x") ? text_parse_hex(offset, &frame->symbol_offset)
                                        : text_parse_decimal(offset, &frame->symbol_offset));
    frame->symbol = text_trim(frame->has_symbol_offset ? name : words);

    if (is_no_name(frame->symbol)) {
        frame->symbol = (struct text){0};
        frame->has_symbol_offset = false;
    }
}

void set_object(struct log_frame *frame, struct text path)
{
    frame->is_deleted = log_drop_suffix(&path, " (deleted)");
    frame->object = path;
}

bool ends_with_source_line(struct text text)
{
    size_t at = text.size;

    while (at > 0 && isdigit((unsigned char)text.data[at - 1]))
        at--;
    return at > 1 && at < text.size && text.data[at - 1] == ':';
}
