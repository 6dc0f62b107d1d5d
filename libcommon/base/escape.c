#include "base/escape.h"

typedef int8_t byte_vector __attribute__((vector_size(16)));

size_t utf8_character_size(struct text text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text.data;

    if (bytes[0] < 0x80)
        return 1;

    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & 0x7fU >> size;

    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || size > text.size)
        return 0;

    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }

    bool surrogate = code >= 0xd800 && code <= 0xdfff;

    return code < smallest[size] || code > 0x10ffff || surrogate ? 0 : size;
}

/* Marks what is not printable ASCII, and quotes and backslashes. Bytes from 0x80 are negative. */
static inline byte_vector special_bytes(byte_vector bytes)
{
    return (bytes < ' ') | (bytes == 0x7f) | (bytes == '"') | (bytes == '\\');
}

static inline byte_vector copy_vector(char *out, const char *in)
{
    byte_vector bytes;

    memcpy(&bytes, in, sizeof bytes);
    memcpy(out, &bytes, sizeof bytes);
    return special_bytes(bytes);
}

/* Copies a text of `piece` to twice `piece` bytes as its two ends, which overlap. */
static inline byte_vector copy_ends(char *out, struct text text, size_t piece)
{
    uint64_t first = UINT64_C(0x2020202020202020);
    uint64_t last = first;

    memcpy(&first, text.data, piece);
    memcpy(&last, text.data + text.size - piece, piece);
    memcpy(out, &first, piece);
    memcpy(out + text.size - piece, &last, piece);

    typedef uint64_t word_vector __attribute__((vector_size(16)));

    return special_bytes((byte_vector)(word_vector){first, last});
}

/* Nearly every name needs no escape: copy it while checking, and keep the copy only if so. */
static inline bool add_if_plain(struct buffer *out, struct text text)
{
    char *room = buffer_room(out, text.size);
    byte_vector special = {0};
    uint64_t found[2];

    if (text.size >= sizeof special) {
        size_t last = text.size - sizeof special;

        for (size_t at = 0; at < last; at += sizeof special)
            special |= copy_vector(room + at, text.data + at);
        special |= copy_vector(room + last, text.data + last);
    } else if (text.size >= 8) {
        special = copy_ends(room, text, 8);
    } else if (text.size >= 4) {
        special = copy_ends(room, text, 4);
    } else {
        return false;
    }

    memcpy(found, &special, sizeof found);
    if (found[0] | found[1])
        return false;

    out->size += text.size;
    return true;
}

/* The code of the control character that is these `size` bytes, or -1. */
static int control_code(struct text text, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)text.data;

    if (size == 1 && (bytes[0] < ' ' || bytes[0] == 0x7f))
        return bytes[0];

    /* Terminals obey the C1 controls too. */
    return size == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0 ? bytes[1] : -1;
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
        size_t size = utf8_character_size(text);

        if (size && control_code(text, size) < 0) {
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
        size_t size = utf8_character_size(text);
        int control = control_code(text, size);

        if (text.data[0] == '"' || text.data[0] == '\\')
            buffer_add_char(out, '\\');

        if (size == 0)
            buffer_add_string(out, "\\ufffd");
        else if (control >= 0)
            buffer_format(out, "\\u%04x", (unsigned)control);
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
