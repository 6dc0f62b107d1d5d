#include "base/json.h"

#include "base/escape.h"

#define DEEPEST 32

struct copier {
    struct text rest;
    struct buffer *out;
};

static bool copy_value(struct copier *copier, unsigned depth);

static bool next_is_one_of(const struct copier *copier, const char *characters)
{
    return copier->rest.size && copier->rest.data[0] && strchr(characters, copier->rest.data[0]);
}

static void copy_bytes(struct copier *copier, size_t size)
{
    buffer_add(copier->out, copier->rest.data, size);
    copier->rest = text_skip(copier->rest, size);
}

static bool copy_one_of(struct copier *copier, const char *characters)
{
    bool found = next_is_one_of(copier, characters);

    if (found)
        copy_bytes(copier, 1);
    return found;
}

static void skip_space(struct copier *copier)
{
    while (next_is_one_of(copier, " \t\r\n"))
        copier->rest = text_skip(copier->rest, 1);
}

static bool copy_token(struct copier *copier, const char *token)
{
    skip_space(copier);
    if (!text_starts_with(copier->rest, token))
        return false;

    copy_bytes(copier, strlen(token));
    return true;
}

static bool copy_digits(struct copier *copier)
{
    size_t before = copier->rest.size;

    while (copy_one_of(copier, "0123456789"))
        continue;
    return copier->rest.size < before;
}

static bool copy_number(struct copier *copier)
{
    copy_one_of(copier, "-");
    if (!copy_one_of(copier, "0") && !copy_digits(copier))
        return false;
    if (copy_one_of(copier, ".") && !copy_digits(copier))
        return false;
    if (!copy_one_of(copier, "eE"))
        return true;

    copy_one_of(copier, "+-");
    return copy_digits(copier);
}

static bool copy_escape(struct copier *copier)
{
    if (!copy_one_of(copier, "u"))
        return copy_one_of(copier, "\"\\/bfnrt");

    for (int i = 0; i < 4; i++) {
        if (!copy_one_of(copier, "0123456789abcdefABCDEF"))
            return false;
    }
    return true;
}

static bool copy_character(struct copier *copier)
{
    size_t size = copier->rest.size ? utf8_character_size(copier->rest) : 0;
    const uint8_t *bytes = (const uint8_t *)copier->rest.data;

    if (size == 0 || bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0))
        return false;

    copy_bytes(copier, size);
    return true;
}

static bool copy_string(struct copier *copier)
{
    if (!copy_token(copier, "\""))
        return false;

    while (!copy_one_of(copier, "\"")) {
        if (!(copy_one_of(copier, "\\") ? copy_escape(copier) : copy_character(copier)))
            return false;
    }
    return true;
}

static bool copy_members(struct copier *copier, bool named, const char *closer, unsigned depth)
{
    if (copy_token(copier, closer))
        return true;

    do {
        if (named && !(copy_string(copier) && copy_token(copier, ":")))
            return false;
        if (!copy_value(copier, depth + 1))
            return false;
    } while (copy_token(copier, ","));

    return copy_token(copier, closer);
}

static bool copy_value(struct copier *copier, unsigned depth)
{
    if (depth > DEEPEST)
        return false;
    if (copy_token(copier, "{"))
        return copy_members(copier, true, "}", depth);
    if (copy_token(copier, "["))
        return copy_members(copier, false, "]", depth);
    if (next_is_one_of(copier, "\""))
        return copy_string(copier);

    return copy_token(copier, "true") || copy_token(copier, "false") ||
           copy_token(copier, "null") || copy_number(copier);
}

bool json_add_object(struct buffer *out, struct text text)
{
    struct copier copier = {text, out};
    size_t size_before = out->size;
    bool valid = copy_token(&copier, "{") && copy_members(&copier, true, "}", 0);

    skip_space(&copier);
    if (valid && copier.rest.size == 0)
        return true;

    out->size = size_before;
    return false;
}
