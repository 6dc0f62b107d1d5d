#include "base/text.h"

#include <ctype.h>

#include "base/memory.h"

#define NO_BREAK_SPACE "\xc2\xa0"

int text_compare(struct text a, struct text b)
{
    size_t shared = MIN_OF(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;

    return order ? order : (a.size > b.size) - (a.size < b.size);
}

size_t text_find(struct text text, const char *needle)
{
    const char *found = text.size ? memmem(text.data, text.size, needle, strlen(needle)) : NULL;

    return found ? (size_t)(found - text.data) : text.size;
}

bool text_is_any(struct text text, const char *const *strings)
{
    while (*strings && !text_is(text, *strings))
        strings++;
    return *strings != NULL;
}

bool text_starts_with_any(struct text text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

bool text_ends_with_any(struct text text, const char *const *suffixes)
{
    while (*suffixes && !text_ends_with(text, *suffixes))
        suffixes++;
    return *suffixes != NULL;
}

bool text_contains_any(struct text text, const char *const *parts)
{
    while (*parts && !text_contains(text, *parts))
        parts++;
    return *parts != NULL;
}

static inline bool is_blank(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

/* How many bytes of blank the text starts with: one character's worth. */
static inline size_t leading_blank(struct text text)
{
    if (text.size && is_blank(text.data[0]))
        return 1;
    return text_starts_with(text, NO_BREAK_SPACE) ? 2 : 0;
}

static struct text skip_blanks(struct text text)
{
    for (size_t size; (size = leading_blank(text));)
        text = text_skip(text, size);
    return text;
}

struct text text_trim(struct text text)
{
    text = skip_blanks(text);

    while (text.size) {
        if (is_blank(text.data[text.size - 1]))
            text.size--;
        else if (text_ends_with(text, NO_BREAK_SPACE))
            text.size -= 2;
        else
            break;
    }
    return text;
}

char *text_copy(struct text text)
{
    char *copy = must_alloc(text.size + 1);

    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

int hex_digit_value(char character)
{
    /* A table, since digits and letters alternate at random and a branch would be mispredicted. */
    static const uint8_t value_plus_one[256] = {
        ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,
        ['6'] = 7,  ['7'] = 8,  ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
        ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
        ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
    };

    return value_plus_one[(uint8_t)character] - 1;
}

bool text_is_hex(struct text text)
{
    while (text.size && hex_digit_value(text.data[0]) >= 0)
        text = text_skip(text, 1);
    return text.size == 0;
}

bool text_take_prefix(struct text *text, const char *prefix)
{
    if (!text_starts_with(*text, prefix))
        return false;

    *text = text_skip(*text, strlen(prefix));
    return true;
}

bool text_take_hex(struct text *text, uint64_t *value)
{
    if (text->size == 0)
        return false;

    const char *data = text->data;
    bool prefixed = text->size > 2 && data[0] == '0' && (data[1] | 0x20) == 'x' &&
                    hex_digit_value(data[2]) >= 0;
    const char *first = data + (prefixed ? 2 : 0);
    const char *end = data + text->size;
    const char *at = first;
    uint64_t number = 0;
    uint64_t seen = 0; /* its top digit shows an overflow */

    for (int digit; at < end && (digit = hex_digit_value(*at)) >= 0; at++) {
        seen |= number;
        number = number << 4 | (uint64_t)digit;
    }
    if (at == first || seen >> 60)
        return false;

    *value = number;
    *text = (struct text){at, (size_t)(end - at)};
    return true;
}

bool text_take_decimal(struct text *text, uint64_t *value)
{
    uint64_t number = 0;
    size_t at = 0;

    for (; at < text->size && text->data[at] >= '0' && text->data[at] <= '9'; at++) {
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, text->data[at] - '0', &number))
            return false;
    }
    if (at == 0)
        return false;

    *value = number;
    *text = text_skip(*text, at);
    return true;
}

struct text text_take_word(struct text *text)
{
    struct text rest = skip_blanks(*text);
    size_t size = 0;

    while (size < rest.size && !leading_blank(text_skip(rest, size)))
        size++;

    *text = text_skip(rest, size);
    return text_head(rest, size);
}

struct text text_take_field(struct text *text, char separator)
{
    const char *end = text->size ? memchr(text->data, separator, text->size) : NULL;
    struct text field = text_head(*text, end ? (size_t)(end - text->data) : text->size);

    *text = text_skip(*text, field.size + 1);
    return field;
}

bool text_parse_hex(struct text text, uint64_t *value)
{
    return text_take_hex(&text, value) && text.size == 0;
}

bool text_parse_decimal(struct text text, uint64_t *value)
{
    return text_take_decimal(&text, value) && text.size == 0;
}

bool text_parse_size(struct text text, uint64_t *bytes)
{
    static const char units[] = "KMGT";

    if (!text_take_decimal(&text, bytes))
        return false;
    if (text.size == 0)
        return true;

    const char *unit = text.data[0] ? strchr(units, toupper((unsigned char)text.data[0])) : NULL;
    struct text rest = text_skip(text, 1);

    if (!unit || !(rest.size == 0 || text_is(rest, "B") || text_is(rest, "iB")))
        return false;
    return !__builtin_mul_overflow(*bytes, UINT64_C(1) << (10 * (unit - units + 1)), bytes);
}

bool text_parse_c_number(struct text text, uint64_t *value)
{
    if (text_starts_with(text, "0x") || text_starts_with(text, "0X"))
        return text_parse_hex(text, value);
    if (!text_starts_with(text, "0"))
        return text_parse_decimal(text, value);

    unsigned bits = text_take_prefix(&text, "0b") || text_take_prefix(&text, "0B") ? 1 : 3;

    if (bits == 3)
        text_take_prefix(&text, "0o");

    *value = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');

        if (digit >> bits || *value >> (64 - bits))
            return false;
        *value = *value << bits | digit;
    }
    return text.size > 0;
}
