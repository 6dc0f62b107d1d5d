#include "base/arena.h"

#include <stdlib.h>

#include "base/memory.h"

/* Blocks grow with the arena, so that a large one gets huge pages. */
#define FIRST_BLOCK_SIZE ((size_t)60 << 10)
#define LARGEST_BLOCK_SIZE (((size_t)4 << 20) - sizeof(struct arena_block))

struct arena_block {
    struct arena_block *older;
    size_t used, capacity;
    char bytes[];
};

void arena_deinit(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;

        arena->newest = block->older;
        free(block);
    }
    arena->total = 0;
}

char *arena_alloc(struct arena *arena, size_t size)
{
    struct arena_block *block = arena->newest;

    if (!block || size > block->capacity - block->used) {
        size_t usual = MIN_OF(MAX_OF(arena->total, FIRST_BLOCK_SIZE), LARGEST_BLOCK_SIZE);
        size_t capacity = MAX_OF(size, usual);

        block = must_alloc(sizeof *block + capacity);
        *block = (struct arena_block){.older = arena->newest, .capacity = capacity};
        arena->newest = block;
    }

    char *room = block->bytes + block->used;

    block->used += size;
    arena->total += size;
    return room;
}

struct text arena_copy(struct arena *arena, struct text text)
{
    char *copy = arena_alloc(arena, text.size + 1);

    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return (struct text){copy, text.size};
}
