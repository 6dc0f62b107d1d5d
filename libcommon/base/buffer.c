#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_add_hex(struct buffer *buffer, uint64_t value)
{
    buffer_end_at(buffer, put_hex(buffer_room(buffer, DIGITS_ROOM), value));
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value)
{
    buffer_end_at(buffer, put_decimal(buffer_room(buffer, DIGITS_ROOM), value));
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    if (length <= 0)
        return;

    va_start(arguments, format);
    vsnprintf(buffer_room(buffer, (size_t)length + 1), (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)length;
}

const char *buffer_string(struct buffer *buffer)
{
    *buffer_room(buffer, 1) = '\0';
    return buffer->data;
}
