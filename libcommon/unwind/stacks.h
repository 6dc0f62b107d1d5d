/* The stacks of a core's or a live process's threads, each walked to its end and kept. */
#pragma once

#include "space/stop.h"
#include "unwind/walk.h"

/* The objects and modules are borrowed from the space. */
struct stack_frame {
    struct code_address code;
    enum frame_method method;
    bool has_gap; /* a frame may be missing between this one and the one before it */
    uint64_t sp;  /* or 0 */
};

struct stack {
    struct thread thread;
    struct {
        struct stack_frame *items; /* the innermost first */
        size_t count, capacity;
    } frames;

    struct registers *registers; /* one for each frame, if the request keeps them; else NULL */

    bool is_complete;
    bool is_kernel_worker; /* such as io_uring's: it never runs the process's code, and has no
                              frames */
    char *error; /* NULL when it is complete, has only gaps, or was cut to the length asked for */

    uint64_t distinction; /* the caller's own: stacks that differ in it are not grouped */

    /* After stacks_group(): the position of the next thread with this stack, or 0. */
    size_t next_alike;
    bool is_repeat;
};

/* All zero is an empty list. The faulting thread comes first. */
struct stack_list {
    struct stack *items;
    size_t count, capacity;
    bool is_grouped;
};

/* A live process is stopped, briefly. `most_frames` of 0 means all. */
bool stacks_read(struct stack_list *stacks, struct space *space, struct stop_request threads,
                 size_t most_frames, struct error *error);
void stacks_deinit(struct stack_list *stacks);
void stack_deinit(struct stack *stack);

/* Links the threads whose stacks are the same. The faulting one stays alone. */
void stacks_group(struct stack_list *stacks);

/* Tells each module how many lookups are coming, so that it builds no unit twice. */
void stacks_prepare_modules(const struct stack_list *stacks);
