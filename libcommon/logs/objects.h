/*
 * Finds the file that a frame is in, and its vaddr there. What the log says must fit the file: the
 * build ID, and without one, whatever else the frame gives away.
 */
#pragma once

#include "base/map.h"
#include "logs/frame.h"
#include "space/space.h"

/* Set the first three, which are borrowed, and zero the rest. */
struct log_objects {
    struct context *context;
    struct space *space; /* or NULL */
    struct module *file; /* -e, or NULL */

    struct module *last; /* it holds the module of the last frame */

    /* The paths that each file name may stand for, until the context is refreshed. */
    unsigned epoch;
    struct text_map names;
    struct {
        struct named_files *items;
        size_t count, capacity;
    } files;
    struct text_map warned;
};

void log_objects_deinit(struct log_objects *objects);

/* The module is borrowed until the next call. */
struct log_place {
    struct module *module;
    uint64_t vaddr;
};

/* `adjustment` is what will be taken off the vaddr to look it up: 0 or 1. */
bool log_objects_place(struct log_objects *objects, const struct log_frame *frame,
                       unsigned adjustment, struct log_place *place, struct error *error);

/* True at the code that a signal handler returns to. `place` is NULL for a frame that has none. */
bool log_frame_is_trampoline(const struct log_frame *frame, const struct log_place *place);
