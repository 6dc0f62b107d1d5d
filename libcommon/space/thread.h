/* A thread, as it stood when its process was dumped or stopped. */
#pragma once

#include "arch/registers.h"

struct thread {
    uint32_t id;
    uint16_t signal; /* only the thread that was killed has one */
    struct registers registers;
};

/* All zero is an empty list. */
struct thread_list {
    struct thread *items;
    size_t count, capacity;
};
