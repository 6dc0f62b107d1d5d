#include "logs/kernel_wrap.h"

#include <ctype.h>

#include "base/memory.h"
#include "kernel/query.h"
#include "logs/words.h"

/* The kernel's own lines are no longer than this. */
#define LONGEST_LINE 1024
#define LONGEST_HEADING 200

struct text kernel_unquoted(struct text line)
{
    while (line.size && (log_is_space(line.data[0]) || line.data[0] == '>'))
        line = text_skip(line, 1);
    return text_trim(line);
}

/* "[   12.345678]", or a journal's prefix */
static bool starts_record(struct text line)
{
    struct text rest = line;
    uint64_t number;

    if (text_take_prefix(&rest, "<") && text_take_decimal(&rest, &number))
        return true;
    if (!text_take_prefix(&rest, "["))
        return text_contains(line, " kernel: ");

    rest = log_skip_spaces(rest);
    return text_take_decimal(&rest, &number) && text_starts_with(rest, ".");
}

static struct text last_word(struct text line)
{
    size_t space = log_find_last(line, " ");

    return space < line.size ? text_skip(line, space + 1) : line;
}

static bool is_made_of(struct text text, const char *others)
{
    for (size_t i = 0; i < text.size; i++) {
        if (hex_digit_value(text.data[i]) < 0 && !(text.data[i] && strchr(others, text.data[i])))
            return false;
    }
    return text.size > 0;
}

static bool ends_with_size(struct text line)
{
    struct text word = last_word(line);

    return log_take_through(&word, "/0x") && is_made_of(word, "");
}

/* "[name]" or "[name BUILD_ID]", perhaps only begun, with no message after it as "[drm]" has. */
static bool is_module_tag(struct text next)
{
    if (!text_take_prefix(&next, "["))
        return false;

    struct text tag = text_take_field(&next, ']');
    struct text name = text_take_word(&tag);

    for (size_t i = 0; i < name.size; i++) {
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_')
            return false;
    }

    next = text_trim(next);
    return name.size && (!tag.size || is_made_of(tag, " ")) &&
           (!next.size || next.data[0] == '(' || next.data[0] == '?' || starts_record(next) ||
            ends_with_size(text_head(next, text_find(next, " "))));
}

/* It has stopped after a frame's size, or inside the brackets that follow that. */
static enum wrap wrap_in_module(struct text line, struct text next)
{
    size_t open = log_find_last(line, " [");
    struct text rest = text_head(next, text_find(next, "]"));

    if (ends_with_size(line))
        return is_module_tag(next) ? WRAP_AT_SPACE : WRAP_NONE;
    if (open == line.size || text_contains(text_skip(line, open), "]") ||
        !ends_with_size(text_head(line, open)) || rest.size == next.size)
        return WRAP_NONE;
    return rest.size == KERNEL_BUILD_ID_DIGITS && is_made_of(rest, "") ? WRAP_AT_SPACE
                                                                       : WRAP_IN_WORD;
}

static bool starts_with_frame(struct text next)
{
    struct text first = text_take_word(&next);

    return text_contains(first, "+0x") || text_contains(text_take_word(&next), "+0x") ||
           text_starts_with(first, "[<");
}

/* What a frame means depends on the words before it. */
static bool awaits_frame(struct text line)
{
    static const char *const leads[] = {"RIP:", "EIP:", "IP:", ":", "?", "in",
                                        "at",   "at:",  "is",  "/", NULL};
    struct text word = last_word(line);

    return text_is_any(word, leads) || text_ends_with(word, ">]");
}

/* These headings go on until they have named a frame. */
static bool is_open_heading(struct text line)
{
    size_t start = MIN_OF(text_find(line, "WARNING: CPU:"), text_find(line, "BUG: K"));
    struct text heading = text_skip(line, start);

    if (text_ends_with(line, "WARNING:") || text_ends_with(line, "BUG:"))
        return true;
    return heading.size && heading.size < LONGEST_HEADING && !text_contains(heading, "+") &&
           !text_contains(heading, "0x");
}

static bool breaks_word(struct text line, struct text next)
{
    struct text word = last_word(line);
    struct text rest = text_head(next, text_find(next, " "));
    struct text before = text_trim(log_up_to(line, word));

    /* Quoted-printable says so. */
    if (text_ends_with(word, "="))
        return text_contains(word, "+") || text_contains(rest, "0x");
    if (ends_with_size(word))
        return starts_record(kernel_unquoted(line)) && is_made_of(rest, "") && rest.size <= 4 &&
               (rest.size == next.size || is_module_tag(text_trim(text_skip(next, rest.size))));
    if (text_contains(word, "+"))
        return is_made_of(text_skip(word, text_find(word, "+")), "+/x") && is_made_of(rest, "/x") &&
               (text_contains(word, "/") || text_contains(rest, "/0x"));

    return starts_record(kernel_unquoted(line)) && ends_with_size(rest) && word.size &&
           is_symbol_character(word.data[word.size - 1]) &&
           (text_ends_with(before, "]") || text_ends_with(before, "?") ||
            text_ends_with(before, "RIP:"));
}

enum wrap kernel_line_wrap(struct text line, struct text next)
{
    line = text_skip(line, line.size - MIN_OF(line.size, LONGEST_LINE));
    next = text_head(next, LONGEST_LINE);

    if (!line.size || !next.size || starts_record(next))
        return WRAP_NONE;
    if (is_open_heading(line) || (awaits_frame(line) && starts_with_frame(next)))
        return WRAP_AT_SPACE;
    if (breaks_word(line, next))
        return WRAP_IN_WORD;

    /* A number at the end of a message would pass for a frame, on a line of its own. */
    if (text_starts_with(next, "0x") && !ends_with_size(line) &&
        (starts_record(kernel_unquoted(line)) || text_ends_with(line, " from")))
        return WRAP_AT_SPACE;

    /* The release comes just before the "#1", and the bytes of code go on and on. */
    struct text process = text_skip(line, text_find(line, "Comm: "));
    struct text code = text_skip(line, log_find_last(line, "Code: "));

    if ((process.size && !text_contains(process, " #") &&
         (next.data[0] == '#' || text_contains(next, " #") || text_contains(next, "ainted"))) ||
        (code.size && is_made_of(next, " <>()")))
        return WRAP_AT_SPACE;
    return wrap_in_module(line, next);
}
