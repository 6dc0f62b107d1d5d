/* Small steps that the parsers of logs share. */
#pragma once

#include "base/text.h"

static inline bool log_is_space(char character)
{
    return character == ' ' || character == '\t';
}

static inline bool log_is_indented(struct text line)
{
    return line.size && log_is_space(line.data[0]);
}

static inline struct text log_skip_spaces(struct text text)
{
    while (log_is_indented(text))
        text = text_skip(text, 1);
    return text;
}

static inline bool log_drop_suffix(struct text *text, const char *suffix)
{
    if (!text_ends_with(*text, suffix))
        return false;

    text->size -= strlen(suffix);
    return true;
}

/* From the start of `text` up to that of `rest`, which is a later part of it. */
static inline struct text log_up_to(struct text text, struct text rest)
{
    return text_head(text, (size_t)(rest.data - text.data));
}

/* Where `needle` last starts, or text.size when it is not there. */
static inline size_t log_find_last(struct text text, const char *needle)
{
    for (size_t at = text.size; at-- > 0;) {
        if (text.data[at] == needle[0] && text_starts_with(text_skip(text, at), needle))
            return at;
    }
    return text.size;
}

/* Consumes everything up to the end of the first `needle`, if there is one. */
static inline bool log_take_through(struct text *text, const char *needle)
{
    size_t at = text_find(*text, needle);

    if (at == text->size)
        return false;

    *text = text_skip(*text, at + strlen(needle));
    return true;
}

static inline struct text log_take_hex_digits(struct text *text)
{
    struct text start = *text;

    while (text->size && hex_digit_value(text->data[0]) >= 0)
        *text = text_skip(*text, 1);
    return log_up_to(start, *text);
}

/* Takes a number that is written with its 0x. */
static inline bool log_take_0x(struct text *text, uint64_t *value)
{
    return text->size > 2 && text->data[0] == '0' && (text->data[1] | 0x20) == 'x' &&
           hex_digit_value(text->data[2]) >= 0 && text_take_hex(text, value);
}

/* The same after any blanks, where a blank or the end follows it. */
static inline bool log_take_0x_word(struct text *text, uint64_t *number)
{
    *text = log_skip_spaces(*text);
    return log_take_0x(text, number) && (!text->size || log_is_indented(*text));
}

/* What follows the last "/", or in "app.apk!libx.so", the "!". */
static inline struct text log_file_name(struct text path)
{
    size_t at = path.size;

    while (at > 0 && path.data[at - 1] != '/' && path.data[at - 1] != '!')
        at--;
    return text_skip(path, at);
}

static inline bool log_names_library(struct text path)
{
    struct text name = log_file_name(path);

    return text_ends_with(name, ".so") || text_contains(name, ".so.");
}
