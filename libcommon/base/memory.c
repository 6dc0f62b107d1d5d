#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/report.h"
#include "base/runtime.h"

#define HUGE_PAGE_SIZE ((size_t)2 << 20)
#define HUGE_HEAP_SIZE ((size_t)28 << 20)
#define LARGEST_MOVED ((size_t)16 << 20)

/* Where the heap has huge pages already, only a large allocation gains from its own. */
static bool is_worth_huge_pages(size_t size)
{
    return size >= HUGE_PAGE_SIZE / 2 &&
           (size >= HUGE_HEAP_SIZE / 4 || !runtime_current()->has_huge_heap);
}

void *take_pointer(void *pointer_to_pointer)
{
    void *pointer;
    void *none = NULL;

    memcpy(&pointer, pointer_to_pointer, sizeof pointer);
    memcpy(pointer_to_pointer, &none, sizeof none);
    return pointer;
}

void free_pointee(void *pointer_to_pointer)
{
    free(take_pointer(pointer_to_pointer));
}

void close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

static void *checked(void *pointer)
{
    if (!pointer)
        report_out_of_memory();
    return pointer;
}

void *must_alloc(size_t size)
{
    void *memory = NULL;

    if (!is_worth_huge_pages(size))
        return checked(malloc(size ? size : 1));

    /* Touching megabytes for the first time is several times faster in huge pages. */
    size = MAX_OF(size, HUGE_PAGE_SIZE);
    if (posix_memalign(&memory, HUGE_PAGE_SIZE, size) == 0)
        madvise(memory, size, MADV_HUGEPAGE);
    return checked(memory);
}

/* What is freed at the top of glibc's heap stays there, and later allocations are cut from it. */
void heap_use_huge_pages(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, HUGE_HEAP_SIZE + HUGE_PAGE_SIZE);
    mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP_SIZE);

    AUTO_FREE char *room = checked(malloc(HUGE_HEAP_SIZE));
    size_t skipped = -(uintptr_t)room % (size_t)getpagesize();

    madvise(room + skipped, HUGE_HEAP_SIZE - skipped, MADV_HUGEPAGE);
    runtime_current()->has_huge_heap = true;
#endif
}

void *must_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *must_realloc(void *pointer, size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count, size, &total))
        report_out_of_memory();
    return pointer ? checked(realloc(pointer, total ? total : 1)) : must_alloc(total);
}

char *must_strdup(const char *string)
{
    return checked(strdup(string));
}

char *must_vformat(const char *format, va_list arguments)
{
    char *string;

    return checked(vasprintf(&string, format, arguments) < 0 ? NULL : string);
}

char *must_format(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *string = must_vformat(format, arguments);
    va_end(arguments);
    return string;
}

void *array_enlarge(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t doubled = MAX_OF(*capacity * 2, 8);

    size_t old_size = *capacity * item_size;

    *capacity = MAX_OF(doubled, needed);

    /* realloc gives no huge pages, but it can grow a very large array without a second copy. */
    if (!items || *capacity > LARGEST_MOVED / item_size ||
        !is_worth_huge_pages(*capacity * item_size))
        return must_realloc(items, *capacity, item_size);

    void *moved = memcpy(must_realloc(NULL, *capacity, item_size), items, old_size);

    free(items);
    return moved;
}

void string_list_add(struct string_list *list, const char *string)
{
    *ARRAY_PUSH(list) = must_strdup(string);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void string_list_sort(struct string_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
}

void string_list_deinit(struct string_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct string_list){0};
}
