#include "base/json.h"

#include <jansson.h>

#include "base/escape.h"

/* Readers of our output have limits of their own: jq's is 256. */
#define DEEPEST 34

static bool is_object(struct text text)
{
    /* An integer may have any number of digits. */
    json_t *value =
        json_loadb(text.data, text.size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    bool found = json_is_object(value);

    json_decref(value);
    return found;
}

/*
 * Drops the space between the tokens of valid JSON, and returns how deep it nests. json_dumps()
 * would respell numbers and escapes, and merge members of one name.
 */
static size_t add_compacted(struct buffer *out, struct text text)
{
    bool quoted = false;
    size_t depth = 0;
    size_t deepest = 0;

    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];

        if (quoted || (uint8_t)byte > ' ')
            buffer_add_char(out, byte);

        if (byte == '\\')
            buffer_add_char(out, text.data[++i]);
        else if (byte == '"')
            quoted = !quoted;
        else if (!quoted && (byte == '{' || byte == '['))
            depth++;
        else if (!quoted && (byte == '}' || byte == ']'))
            depth--;

        deepest = MAX_OF(deepest, depth);
    }
    return deepest;
}

bool json_add_object(struct buffer *out, struct text text)
{
    CLEANUP(buffer_deinit) struct buffer compact = {0};
    CLEANUP(buffer_deinit) struct buffer escaped = {0};

    if (!is_object(text) || add_compacted(&compact, text) > DEEPEST)
        return false;

    /* JSON allows DEL and the C1 controls in a string, and a terminal obeys them. */
    escape_text(&escaped, buffer_text(&compact));
    if (escaped.size != compact.size)
        return false;

    buffer_add_text(out, buffer_text(&compact));
    return true;
}
