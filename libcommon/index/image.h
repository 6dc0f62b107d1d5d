/*
 * Checked access to an index image, whether it is mapped from the cache or still in memory. Every
 * read is bounds-checked, and a page of a file is checked against its sum when first touched. A
 * read that fails gives NULL: the image is damaged. Threads may read at once.
 */
#pragma once

#include <stdatomic.h>

#include "base/cursor.h"
#include "index/format.h"

struct image {
    struct span bytes; /* borrowed; without the sums */
    struct index_header header;

    const uint8_t *sums;   /* NULL for an image in memory */
    atomic_uchar *checked; /* one for each page */
    size_t checked_size;   /* all of it, or 0 while some page has yet to be checked */
};

/* For an image that this process built. */
void image_init_trusted(struct image *image, struct span bytes);

/* For a whole file. False when it is damaged, or is of another version. */
bool image_init_checked(struct image *image, struct span file);
void image_deinit(struct image *image);

/* Has every page checked again when next touched. */
void image_forget_checks(struct image *image);

/* Checks the pages of a part that lies inside the image, unless they have been checked already. */
bool image_check(const struct image *image, uint64_t offset, uint64_t size);

/* Checks every page, after which reads need only check their bounds. */
bool image_check_all(struct image *image);

static inline size_t image_page_count(const struct image *image)
{
    return (image->bytes.size + INDEX_PAGE_SIZE - 1) / INDEX_PAGE_SIZE;
}

/* Offsets and sizes are sums of a few 32-bit numbers, and so cannot overflow. */
static inline const uint8_t *image_read(const struct image *image, uint64_t offset, uint64_t size)
{
    if (__builtin_expect(offset + size > image->checked_size, 0) &&
        (offset + size > image->bytes.size || !image_check(image, offset, size)))
        return NULL;
    return image->bytes.data + offset;
}

static inline bool image_copy(const struct image *image, uint64_t offset, void *out, size_t size)
{
    const uint8_t *bytes = image_read(image, offset, size);

    if (bytes)
        memcpy(out, bytes, size);
    return bytes != NULL;
}

/* The offset 0 gives an unknown text. */
static inline __attribute__((always_inline)) bool image_string(const struct image *image,
                                                               uint64_t offset, struct text *string)
{
    uint8_t short_size;
    uint32_t size;

    *string = (struct text){0};
    if (offset == 0)
        return true;
    if (!image_copy(image, offset++, &short_size, 1))
        return false;

    size = short_size;
    if (short_size == INDEX_LONG_STRING) {
        if (!image_copy(image, offset, &size, sizeof size))
            return false;
        offset += sizeof size;
    }

    *string = (struct text){(const char *)image_read(image, offset, size), size};
    return string->data != NULL;
}
