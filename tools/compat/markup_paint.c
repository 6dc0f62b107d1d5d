#include "compat/markup_paint.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "cli/output.h"

#define PLAIN "\033[0m"
#define BOLD "\033[1m"
#define COLOUR_PREFIX "\033[3"

enum colour { GREEN = '2', BLUE = '4', CYAN = '6' };

static void send(const struct paint *paint, const char *code)
{
    if (paint->enabled)
        buffer_add_string(output_buffer(), code);
}

static void send_colour(const struct paint *paint, char colour, bool bold)
{
    if (paint->enabled)
        buffer_format(output_buffer(), "\033[0;%s3%cm", bold ? "1;" : "", colour);
}

void paint_reset(struct paint *paint)
{
    if (paint->colour || paint->bold)
        send(paint, PLAIN);
    *paint = (struct paint){paint->enabled};
}

static bool take_code(struct paint *paint, struct text *text)
{
    struct text rest = *text;

    if (text_take_prefix(&rest, PLAIN)) {
        paint_reset(paint);
    } else if (text_take_prefix(&rest, BOLD)) {
        paint->bold = true;
        send(paint, BOLD);
    } else if (text_take_prefix(&rest, COLOUR_PREFIX) && rest.size >= 2 && rest.data[0] >= '0' &&
               rest.data[0] <= '7' && rest.data[1] == 'm') {
        paint->colour = rest.data[0];
        send_colour(paint, paint->colour, false);
        rest = text_skip(rest, 2);
    } else {
        return false;
    }

    *text = rest;
    return true;
}

void paint_log_text(struct paint *paint, struct text text)
{
    while (text.size) {
        if (take_code(paint, &text))
            continue;

        size_t size = 1 + text_find(text_skip(text, 1), "\033");

        buffer_add_text(output_buffer(), text_head(text, size));
        text = text_skip(text, size);
    }
}

void paint_begin(const struct paint *paint)
{
    send_colour(paint, paint->colour == BLUE ? CYAN : BLUE, paint->bold);
}

void paint_end(const struct paint *paint)
{
    if (paint->colour)
        send_colour(paint, paint->colour, paint->bold);
    else
        send(paint, paint->bold ? PLAIN BOLD : PLAIN);
}

void paint_text(const struct paint *paint, const char *before, struct text value)
{
    buffer_add_string(output_buffer(), before);
    send_colour(paint, GREEN, paint->bold);
    escape_text(output_buffer(), value);
    paint_begin(paint);
}

void paint_format(const struct paint *paint, const char *before, const char *format, ...)
{
    char value[64];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);

    paint_text(paint, before, text_of(value));
}
