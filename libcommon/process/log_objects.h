/*
 * Finds the file that a frame is in, and its vaddr there. What the log says must fit the file: the
 * build ID, and without one, whatever else the frame gives away.
 */
#pragma once

#include "process/log_frame.h"
#include "process/space.h"

/* Set the first three, which are borrowed, and zero the rest. */
struct log_objects {
    struct registry *registry;
    struct space *space; /* or NULL */
    struct index *file;  /* -e, or NULL */

    /* What was learnt about each open index, until the registry closes one. */
    unsigned generation;
    struct number_map notes_by_index;
    struct {
        struct object_notes *items;
        size_t count, capacity;
    } notes;

    /* The paths that each file name may stand for. */
    struct text_map searched_names, system_names;
    bool search_was_read;
    struct {
        struct string_list *items;
        size_t count, capacity;
    } path_lists;
    struct text_map warned;
};

void log_objects_deinit(struct log_objects *objects);

/* The index is borrowed until the next call. */
struct log_place {
    struct index *index;
    uint64_t vaddr;
};

/* `adjustment` is what will be taken off the vaddr to look it up: 0 or 1. */
bool log_objects_place(struct log_objects *objects, const struct log_frame *frame,
                       unsigned adjustment, struct log_place *place, struct error *error);

/* True at the code that a signal handler returns to. `place` is NULL for a frame that has none. */
bool log_objects_is_trampoline(struct log_objects *objects, const struct log_frame *frame,
                               const struct log_place *place);
