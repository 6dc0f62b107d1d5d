/* Many small strings that are freed together, and never move. All zero is an empty arena. */
#pragma once

#include "base/text.h"

struct arena {
    struct arena_block *newest;
    size_t total; /* bytes handed out */
};

void arena_deinit(struct arena *arena);

/* Room for `size` characters, with no alignment. */
char *arena_alloc(struct arena *arena, size_t size);

/* A copy that is also NUL-terminated. */
struct text arena_copy(struct arena *arena, struct text text);
