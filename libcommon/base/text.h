/*
 * A borrowed run of characters, and the small parsers that typed input shares. A text need not end
 * in a NUL, and owns nothing. One whose data is NULL means "unknown".
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    const char *data;
    size_t size;
};

/* For printf: printf("%.*s", TEXT_ARGS(name)). */
#define TEXT_ARGS(text) (int)(text).size, (text).data ? (text).data : ""

static inline struct text text_of(const char *string)
{
    return (struct text){string, string ? strlen(string) : 0};
}

/* The first `count` characters, or all when there are fewer. */
static inline struct text text_head(struct text text, size_t count)
{
    return (struct text){text.data, count < text.size ? count : text.size};
}

/* What follows the first `count` characters. */
static inline struct text text_skip(struct text text, size_t count)
{
    if (count > text.size)
        count = text.size;
    return count ? (struct text){text.data + count, text.size - count} : text;
}

static inline bool text_equal(struct text a, struct text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool text_is(struct text text, const char *string)
{
    return text_equal(text, text_of(string));
}

static inline bool text_starts_with(struct text text, const char *prefix)
{
    size_t length = strlen(prefix);

    return length == 0 || (text.size >= length && memcmp(text.data, prefix, length) == 0);
}

static inline bool text_ends_with(struct text text, const char *suffix)
{
    size_t length = strlen(suffix);

    return text.size >= length && text_starts_with(text_skip(text, text.size - length), suffix);
}

int text_compare(struct text a, struct text b);

/* Where `needle` first starts, or text.size when it is not there. */
size_t text_find(struct text text, const char *needle);

static inline bool text_contains(struct text text, const char *part)
{
    return text_find(text, part) < text.size;
}

/* Each list ends with NULL. */
bool text_is_any(struct text text, const char *const *strings);
bool text_starts_with_any(struct text text, const char *const *prefixes);
bool text_ends_with_any(struct text text, const char *const *suffixes);
bool text_contains_any(struct text text, const char *const *parts);

/* Without spaces, tabs, carriage returns and no-break spaces at either end. */
struct text text_trim(struct text text);

/* A NUL-terminated copy, which the caller frees. */
char *text_copy(struct text text);

/* The text_take_ functions consume the front of *text. One that fails leaves it as it was. */
bool text_take_prefix(struct text *text, const char *prefix);
bool text_take_hex(struct text *text, uint64_t *value); /* with or without 0x */
bool text_take_decimal(struct text *text, uint64_t *value);
struct text text_take_word(struct text *text);                  /* skips blanks first */
struct text text_take_field(struct text *text, char separator); /* drops the separator */

/* True when the whole text is one number that fits 64 bits. */
bool text_parse_hex(struct text text, uint64_t *value);
bool text_parse_decimal(struct text text, uint64_t *value);

/* A count of bytes, such as "4096", "512M" or "2GiB". The units are powers of 1024. */
bool text_parse_size(struct text text, uint64_t *bytes);

/* True when it holds nothing but hex digits, however many. */
bool text_is_hex(struct text text);

/* 0 to 15, or -1. */
int hex_digit_value(char character);

/* A whole text, spelled as in C: hexadecimal after 0x, binary after 0b, octal after 0 or 0o. */
bool text_parse_c_number(struct text text, uint64_t *value);
