#include "compat/markup_fields.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "cli/messages.h"
#include "compat/llvm_request.h"

/* A longer line is not quoted, or one with many faults would fill the disk. */
#define LONGEST_QUOTED_LINE 1024

static void split_fields(struct element *element, struct text body)
{
    element->tag = text_head(body, text_find(body, ":"));
    body = text_skip(body, element->tag.size);

    while (text_take_prefix(&body, ":")) {
        struct text field = text_head(body, text_find(body, ":"));

        if (element->count < MOST_KNOWN_FIELDS)
            element->fields[element->count] = field;
        element->count++;
        body = text_skip(body, field.size);
    }
}

bool element_take(struct text line, struct text *rest, struct text *before, struct element *element)
{
    for (struct text ahead = *rest;;) {
        ahead = text_skip(ahead, text_find(ahead, "{{{"));

        struct text body = text_skip(ahead, 3);
        size_t size = text_find(body, "}}}");

        if (size == body.size)
            return false;

        *element = (struct element){line, text_head(ahead, size + 6)};
        split_fields(element, text_head(body, size));
        ahead = text_skip(ahead, element->whole.size);

        if (element->tag.size) {
            *before = text_head(*rest, (size_t)(element->whole.data - rest->data));
            *rest = ahead;
            return true;
        }
    }
}

static void point_at(const struct element *element, struct text part)
{
    CLEANUP(buffer_deinit) struct buffer quoted = {0};
    size_t column = (size_t)(part.data - element->line.data);

    if (element->line.size > LONGEST_QUOTED_LINE)
        return;

    escape_text(&quoted, text_head(element->line, column));

    int indent = (int)quoted.size;

    escape_text(&quoted, text_skip(element->line, column));
    fprintf(stderr, "%s\n%*s^\n", buffer_string(&quoted), indent, "");
}

bool element_reject(const struct element *element, struct text part, const char *format, ...)
{
    char cause[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    cli_say("error: %s", cause);
    point_at(element, part);
    return false;
}

bool element_has_fields(const struct element *element, size_t least, size_t most)
{
    bool lacks_some = element->count < least;
    const char *bound = lacks_some ? "at least " : "at most ";

    if (lacks_some || element->count > most) {
        cli_say("%s: expected %s%zu field(s); found %zu", lacks_some ? "error" : "warning",
                least == most ? "" : bound, lacks_some ? least : most, element->count);
        point_at(element, text_skip(element->tag, element->tag.size));
    }
    return !lacks_some;
}

bool element_expect(const struct element *element, size_t field, const char *what, bool is_valid)
{
    return is_valid || element_reject(element, element->fields[field], "expected %s; found '%.*s'",
                                      what, TEXT_ARGS(element->fields[field]));
}

bool element_address(const struct element *element, size_t field, uint64_t *address)
{
    struct text text = element->fields[field];

    /* As printf's %#x has it, only zero goes without its 0x. */
    return element_expect(element, field, "address",
                          text_parse_hex(text, address) &&
                              (text_starts_with(text, "0x") || *address == 0));
}

bool element_number(const struct element *element, size_t field, const char *what, uint64_t *number)
{
    return element_expect(element, field, what,
                          text_parse_c_number(element->fields[field], number));
}
