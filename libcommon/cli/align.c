#include "cli/align.h"

#include <uniwidth.h>

#define MOST_COLUMNS 32

/* One long C++ name must not push every other line off the screen. */
#define WIDEST_PADDING 48

static size_t width_of(struct text cell)
{
    return (size_t)u8_width((const uint8_t *)cell.data, cell.size, "UTF-8");
}

static const char *colour_of(struct text cell)
{
    if (text_is(cell, "??"))
        return "2";
    if (text_is(cell, "error"))
        return "31";
    if (text_is(cell, "warning"))
        return "33";
    if (text_starts_with(cell, "0x"))
        return "36";
    return text_starts_with(cell, "/") || text_starts_with(cell, "./") ? "32" : NULL;
}

static void measure(struct text lines, size_t widths[MOST_COLUMNS])
{
    while (lines.size) {
        struct text line = text_take_field(&lines, '\n');

        for (size_t column = 0; line.size && column < MOST_COLUMNS; column++) {
            size_t width = width_of(text_take_field(&line, '\t'));

            /* A line's last cell needs no padding, and may run on under the later columns. */
            if (line.size && width <= WIDEST_PADDING)
                widths[column] = MAX_OF(widths[column], width);
        }
    }
}

void align_columns(struct buffer *out, struct text lines, bool colour)
{
    size_t widths[MOST_COLUMNS] = {0};

    measure(lines, widths);

    while (lines.size) {
        struct text line = text_take_field(&lines, '\n');

        for (size_t column = 0; line.size; column++) {
            struct text cell = text_take_field(&line, '\t');
            const char *code = colour ? colour_of(cell) : NULL;
            size_t width = width_of(cell);
            size_t wanted = column < MOST_COLUMNS ? MAX_OF(widths[column], width) : width;

            if (code)
                buffer_format(out, "\033[%sm%.*s\033[0m", code, TEXT_ARGS(cell));
            else
                buffer_add_text(out, cell);

            if (line.size)
                buffer_format(out, "%*s", (int)(wanted - width + 2), "");
        }
        buffer_add_char(out, '\n');
    }
}
