/* Options that choose processes or threads. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* It lasts as long as the command. */
struct chosen_ids {
    uint32_t *items;
    size_t count, capacity;
};

/* Adds a list such as "12,13". Anything else is a usage error. */
void choose_ids(struct chosen_ids *ids, const char *option, const char *list);
