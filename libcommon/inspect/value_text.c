/* Characters and strings, quoted as in C. */
#include <inttypes.h>
#include <unictype.h>
#include <unistr.h>

#include "inspect/value_printer.h"

/* Stands for a byte that is not part of valid UTF-8. */
#define RAW_BYTE (UINT64_C(1) << 32)

static const char *prefix_of(const struct type *type)
{
    if (type->size == 1 || type->language == LANGUAGE_RUST)
        return "";
    return text_is(type->name, "wchar_t") ? "L" : type->size == 2 ? "u" : "U";
}

/* Format characters, such as those that turn text around, are escaped too. */
static void add_escaped(struct buffer *out, uint64_t code, char quote)
{
    static const char letters[] = "abtnvfr";
    bool is_printable =
        code < 0x80 ? code >= ' ' && code < 0x7f
                    : code <= 0x10ffff && uc_is_print((ucs4_t)code) &&
                          !uc_is_general_category_withtable((ucs4_t)code, UC_CATEGORY_MASK_Cf);

    if (code == '\\' || code == (uint64_t)quote)
        buffer_add_char(out, '\\');

    if (is_printable)
        out->size += (size_t)u8_uctomb((uint8_t *)buffer_room(out, 4), (ucs4_t)code, 4);
    else if (code >= '\a' && code <= '\r')
        buffer_format(out, "\\%c", letters[code - '\a']);
    else if (code < 0x80 || code >= RAW_BYTE)
        buffer_format(out, "\\%03o", (uint8_t)code);
    else
        buffer_format(out, code <= 0xffff ? "\\u%04x" : "\\U%08x", (unsigned)code);
}

static void add_quoted_character(struct buffer *out, const struct type *type, uint64_t code)
{
    buffer_add_string(out, prefix_of(type));
    buffer_add_char(out, '\'');
    add_escaped(out, code, '\'');
    buffer_add_char(out, '\'');
}

void print_character(struct printer *printer, const struct type *type, uint64_t code)
{
    buffer_add_char(printer->out, ' ');
    add_quoted_character(printer->out, type,
                         type->size == 1 && code >= 0x80 ? RAW_BYTE | code : code);
}

static uint64_t take_character(struct cursor *text, size_t width)
{
    ucs4_t code;

    if (width > 1) {
        uint64_t unit = cursor_uint(text, width);
        struct cursor rest = *text;
        uint64_t low = width == 2 && unit >> 10 == 0x36 ? cursor_u16(&rest) : 0;

        if (low >> 10 != 0x37)
            return unit;

        *text = rest;
        return 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
    }

    int size = u8_mbtoucr(&code, text->bytes.data + text->position, cursor_left(text));

    if (size <= 0)
        return RAW_BYTE | cursor_u8(text);

    cursor_skip(text, (uint64_t)size);
    return code;
}

/* Takes a character and all its repeats. */
static uint64_t take_run(struct cursor *text, size_t width, uint64_t *code)
{
    uint64_t count = 1;

    *code = take_character(text, width);
    for (struct cursor next = *text; cursor_left(&next) && take_character(&next, width) == *code;
         count++)
        *text = next;
    return count;
}

/* Long runs stand apart: "ab", '\000' <repeats 13 times>. False when some of it is left out. */
static bool add_segments(struct buffer *out, const struct type *type, struct cursor text)
{
    bool is_in_quotes = false;
    uint64_t code;

    if (!cursor_left(&text))
        buffer_format(out, "%s\"\"", prefix_of(type));

    for (uint64_t shown = 0; cursor_left(&text) && shown < MOST_ELEMENTS;) {
        uint64_t count = take_run(&text, type->size, &code);
        bool is_folded = count > MOST_REPEATS_SPELLED;

        if (is_folded || !is_in_quotes)
            buffer_add_string(out, is_in_quotes ? "\", " : shown ? ", " : "");

        if (is_folded) {
            add_quoted_character(out, type, code);
            buffer_format(out, " <repeats %" PRIu64 " times>", count);
        } else if (!is_in_quotes) {
            buffer_format(out, "%s\"", prefix_of(type));
        }

        for (uint64_t i = 0; !is_folded && i < count; i++)
            add_escaped(out, code, '"');

        is_in_quotes = !is_folded;
        shown += count;
    }

    buffer_add_string(out, is_in_quotes ? "\"" : "");
    return !cursor_left(&text);
}

static bool read_terminated(struct value_reader *reader, struct value first, struct buffer *text,
                            bool *is_cut)
{
    size_t width = first.type->size;
    bool is_read = reader_read_string(reader, first.address, width, MOST_ELEMENTS + 1, text);

    *is_cut = text->size > MOST_ELEMENTS * width;
    text->size -= *is_cut ? width : 0;
    return is_read;
}

static bool read_counted(struct value_reader *reader, struct sequence characters,
                         struct buffer *text, bool *is_cut)
{
    size_t width = characters.first.type->size;
    size_t size = MIN_OF(characters.count, LARGEST_VALUE / width) * width;

    if (size && !value_read(reader, characters.first, (uint8_t *)buffer_room(text, size), size))
        return false;

    text->size = size;
    *is_cut = size / width < characters.count;
    return true;
}

void print_string(struct printer *printer, struct sequence characters, enum string_end end)
{
    struct value_reader *reader = printer->reader;
    const struct type *type = characters.first.type;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    bool is_cut = false;
    bool is_read = end == ENDS_AT_NUL ? read_terminated(reader, characters.first, &text, &is_cut)
                                      : read_counted(reader, characters, &text, &is_cut);

    if (end == ENDS_WITH_ARRAY && !is_cut && text.size &&
        reader_decode(reader, (uint8_t *)text.data + text.size - type->size, type->size) == 0)
        text.size -= type->size;

    if (is_read || text.size) {
        printer->has_shown = true;
        if (!add_segments(printer->out, type,
                          cursor_over(buffer_span(&text), reader->big_endian)) ||
            is_cut)
            buffer_add_string(printer->out, "...");
    }
    if (!is_read)
        print_missing(printer);
}

void print_bytes_as_string(struct printer *printer, struct value first, uint64_t count)
{
    struct type byte = {TYPE_CHARACTER, .size = 1};

    first.type = &byte;
    print_string(printer, (struct sequence){first, count}, ENDS_AT_COUNT);
}
