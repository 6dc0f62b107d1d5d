#include "index/answer.h"

#include <stdlib.h>

void resolution_deinit(struct resolution *resolution)
{
    free(resolution->frames);
    free(resolution->details);
    *resolution = (struct resolution){0};
}

void resolution_grow(struct resolution *resolution)
{
    size_t capacity = resolution->capacity = MAX_OF(8, 2 * resolution->capacity);

    resolution->frames = must_realloc(resolution->frames, capacity, sizeof(struct frame));
    resolution->details = must_realloc(resolution->details, capacity, sizeof(struct frame_detail));
}
