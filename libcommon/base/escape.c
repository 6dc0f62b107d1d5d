#include "base/escape.h"

#include <unistr.h>

#include "base/plain.h"

static size_t utf8_decode(struct text text, ucs4_t *code)
{
    int size = u8_mbtoucr(code, (const uint8_t *)text.data, text.size);

    return size > 0 ? (size_t)size : 0;
}

size_t utf8_character_size(struct text text)
{
    return utf8_decode(text, &(ucs4_t){0});
}

static bool add_if_plain(struct buffer *out, struct text text)
{
    bool plain = copy_if_plain(buffer_room(out, text.size), text);

    out->size += plain ? text.size : 0;
    return plain;
}

/* Terminals obey C1 too. The rest reorder the text around them, or start a line. */
static bool is_control(ucs4_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void add_escaped_byte(struct buffer *out, char byte)
{
    if (byte == '\n')
        buffer_add_string(out, "\\n");
    else if (byte == '\t')
        buffer_add_string(out, "\\t");
    else if (byte == '\r')
        buffer_add_string(out, "\\r");
    else
        buffer_format(out, "\\x%02x", (uint8_t)byte);
}

void escape_text(struct buffer *out, struct text text)
{
    if (add_if_plain(out, text))
        return;

    while (text.size) {
        ucs4_t code;
        size_t size = utf8_decode(text, &code);

        if (size && !is_control(code)) {
            buffer_add(out, text.data, size);
        } else {
            add_escaped_byte(out, text.data[0]);
            size = 1;
        }
        text = text_skip(text, size);
    }
}

static void add_json_characters(struct buffer *out, struct text text)
{
    while (text.size) {
        ucs4_t code;
        size_t size = utf8_decode(text, &code);

        if (text.data[0] == '"' || text.data[0] == '\\')
            buffer_add_char(out, '\\');

        if (size == 0)
            buffer_add_string(out, "\\ufffd");
        else if (is_control(code))
            buffer_format(out, "\\u%04x", code);
        else
            buffer_add(out, text.data, size);

        text = text_skip(text, size ? size : 1);
    }
}

void escape_json(struct buffer *out, struct text text)
{
    buffer_add_char(out, '"');
    if (!add_if_plain(out, text))
        add_json_characters(out, text);
    buffer_add_char(out, '"');
}

void escape_xml(struct buffer *out, struct text text)
{
    /* XML has no way to write U+FFFE and U+FFFF. */
    static const char *const replacements[][2] = {
        {"&", "&amp;"},
        {"<", "&lt;"},
        {">", "&gt;"},
        {"\"", "&quot;"},
        {"\xef\xbf\xbe", "\\ufffe"},
        {"\xef\xbf\xbf", "\\uffff"},
    };
    CLEANUP(buffer_deinit) struct buffer printable = {0};

    escape_text(&printable, text);

    for (struct text rest = buffer_text(&printable); rest.size;) {
        size_t i = 0;

        while (i < COUNT_OF(replacements) && !text_take_prefix(&rest, replacements[i][0]))
            i++;

        if (i < COUNT_OF(replacements)) {
            buffer_add_string(out, replacements[i][1]);
        } else {
            buffer_add_char(out, rest.data[0]);
            rest = text_skip(rest, 1);
        }
    }
}

char *unescape_text(struct text text)
{
    char *plain = text_copy(text);
    char *end = plain;

    while (text.size) {
        uint64_t byte = (unsigned char)text.data[0];
        size_t size = 2;

        if (text_starts_with(text, "\\n"))
            byte = '\n';
        else if (text_starts_with(text, "\\t"))
            byte = '\t';
        else if (text_starts_with(text, "\\r"))
            byte = '\r';
        else if (text_starts_with(text, "\\x") && text.size >= 4 &&
                 hex_digit_value(text.data[2]) >= 0 && hex_digit_value(text.data[3]) >= 0)
            size = 2 + 2 * text_parse_hex(text_skip(text_head(text, 4), 2), &byte);
        else
            size = 1;

        *end++ = (char)byte;
        text = text_skip(text, size);
    }
    *end = '\0';
    return plain;
}
