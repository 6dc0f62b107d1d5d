/*
 * Allocation and scope cleanup. The must_ functions never return NULL: without memory the command
 * ends with a message. The caller frees what they return. A size that comes from a file is checked
 * against that file's own size, or a limit in limits.h, before it gets here.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

/* `CLEANUP(thing_deinit) struct thing thing = {0};` releases it when the scope ends. */
#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define AUTO_FREE CLEANUP(free_pointee)
#define AUTO_CLOSE CLEANUP(close_descriptor)

void free_pointee(void *pointer_to_pointer);
void close_descriptor(const int *descriptor);

/* Returns the pointer and clears the variable: hands an AUTO_ variable to its next owner. */
void *take_pointer(void *pointer_to_pointer);

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL void *must_alloc(size_t size);
NEVER_NULL void *must_calloc(size_t count, size_t size);
NEVER_NULL void *must_realloc(void *pointer, size_t count, size_t size);
NEVER_NULL char *must_strdup(const char *string);
NEVER_NULL char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
NEVER_NULL char *must_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));

/*
 * For a command that is about to fill megabytes with small things, and to read them at random. It
 * changes malloc's settings for the whole process, so the public library must not call it.
 */
void heap_use_huge_pages(void);

NEVER_NULL void *array_enlarge(void *items, size_t *capacity, size_t needed, size_t item_size);

/* A growable array is a pointer, a count and a capacity. Returns it with room for `needed`. */
static inline void *array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    return array_enlarge(items, capacity, needed, item_size);
}

/* For a struct with items, count and capacity: one more item, uninitialised. */
#define ARRAY_PUSH(array)                                                                          \
    ((array)->items = array_reserve((array)->items, &(array)->capacity, (array)->count + 1,        \
                                    sizeof *(array)->items),                                       \
     &(array)->items[(array)->count++])

/* A list of strings that it owns. All zero is an empty list. */
struct string_list {
    char **items;
    size_t count, capacity;
};

void string_list_add(struct string_list *list, const char *string);
void string_list_sort(struct string_list *list);
void string_list_deinit(struct string_list *list);
