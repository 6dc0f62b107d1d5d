/* Options that choose processes or threads. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

/* It lasts as long as the command. */
struct chosen_ids {
    uint32_t *items;
    size_t count, capacity;
    struct string_list names; /* the values that were no IDs */
};

/* Adds a list such as "12,13", or else a name. */
void choose_ids(struct chosen_ids *ids, const char *option, const char *list);

/* The PID for the value of -p: a number, or the name of one running process. Failure is fatal. */
unsigned choose_process(const char *value);
