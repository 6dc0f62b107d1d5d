/* A growable run of bytes, which it owns. All zero is an empty buffer. Growing may move `data`. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/text.h"

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_deinit(struct buffer *buffer);

/* Makes room for `extra` more bytes, and returns where they go. The caller adds to `size`. */
static inline char *buffer_room(struct buffer *buffer, size_t extra)
{
    buffer->data = array_reserve(buffer->data, &buffer->capacity, buffer->size + extra, 1);
    return buffer->data + buffer->size;
}

/* Takes in what was written into the room, up to `end`. */
static inline void buffer_end_at(struct buffer *buffer, const char *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size) {
        memcpy(buffer_room(buffer, size), bytes, size);
        buffer->size += size;
    }
}

static inline void buffer_add_char(struct buffer *buffer, char character)
{
    *buffer_room(buffer, 1) = character;
    buffer->size++;
}

static inline void buffer_add_text(struct buffer *buffer, struct text text)
{
    buffer_add(buffer, text.data, text.size);
}

static inline void buffer_add_string(struct buffer *buffer, const char *string)
{
    buffer_add(buffer, string, strlen(string));
}

void buffer_add_hex(struct buffer *buffer, uint64_t value); /* as 0x1f */
void buffer_add_decimal(struct buffer *buffer, uint64_t value);
void buffer_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* These borrow the contents until the buffer next changes. */
const char *buffer_string(struct buffer *buffer);

static inline struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){buffer->data, buffer->size};
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){(const uint8_t *)buffer->data, buffer->size};
}
