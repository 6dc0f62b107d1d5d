#include "index/image.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "cache/cache.h"

#define PIECE_SIZE ((size_t)512 << 10)
#define WORTH_THREADS ((size_t)2 << 20)

void image_init_trusted(struct image *image, struct span bytes)
{
    *image = (struct image){.bytes = bytes, .checked_size = bytes.size};
    memcpy(&image->header, bytes.data, sizeof image->header);
}

bool image_init_checked(struct image *image, struct span file)
{
    size_t page_with_sum = INDEX_PAGE_SIZE + sizeof(uint64_t);
    size_t pages = (file.size + page_with_sum - 1) / page_with_sum;
    size_t sums_size = pages * sizeof(uint64_t);

    *image = (struct image){0};
    if (file.size < sizeof image->header || file.size - sizeof image->header < sums_size)
        return false;

    image_init_trusted(image, (struct span){file.data, file.size - sums_size});
    image->checked_size = 0;
    image->sums = file.data + image->bytes.size;
    image->checked = must_calloc(pages, sizeof *image->checked);

    return memcmp(image->header.magic, INDEX_MAGIC, sizeof image->header.magic) == 0 &&
           image->header.builder_version == cache_version &&
           image_check(image, 0, sizeof image->header);
}

void image_deinit(struct image *image)
{
    free(image->checked);
    *image = (struct image){0};
}

void image_forget_checks(struct image *image)
{
    if (image->checked) {
        memset(image->checked, 0, image_page_count(image) * sizeof *image->checked);
        image->checked_size = 0;
    }
}

static bool check_page(const struct image *image, size_t page)
{
    struct span bytes = span_from(image->bytes, page * INDEX_PAGE_SIZE);
    uint64_t sum;

    memcpy(&sum, image->sums + page * sizeof sum, sizeof sum);
    if (sum !=
        index_page_sum(&image->header, bytes.data, MIN_OF(bytes.size, INDEX_PAGE_SIZE), page))
        return false;

    atomic_store_explicit(&image->checked[page], 1, memory_order_relaxed);
    return true;
}

bool image_check(const struct image *image, uint64_t offset, uint64_t size)
{
    for (size_t page = offset / INDEX_PAGE_SIZE; page * INDEX_PAGE_SIZE < offset + size; page++) {
        if (!atomic_load_explicit(&image->checked[page], memory_order_relaxed) &&
            !check_page(image, page))
            return false;
    }
    return true;
}

struct checking {
    const struct image *image;
    atomic_bool found_damage;
};

static void check_piece(void *context, size_t piece, unsigned worker)
{
    struct checking *checking = context;
    size_t start = piece * PIECE_SIZE;

    (void)worker;
    if (!image_check(checking->image, start,
                     MIN_OF(checking->image->bytes.size - start, PIECE_SIZE)))
        checking->found_damage = true;
}

bool image_check_all(struct image *image)
{
    struct checking checking = {image, false};
    size_t size = image->bytes.size;

    if (image->checked_size < size)
        parallel_for_if(size >= WORTH_THREADS, (size + PIECE_SIZE - 1) / PIECE_SIZE, check_piece,
                        &checking);
    if (checking.found_damage)
        return false;

    image->checked_size = image->bytes.size;
    return true;
}
