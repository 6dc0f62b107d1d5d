/*
 * CPython's frames, from 3.10 to 3.14, with no debug file. Each call of the interpreter's loop
 * leaves a record on the C stack, which leads to the Python frames that it runs. So those are
 * placed by address alone: no thread ID and no function's name is needed.
 */
#pragma once

#include "inspect/python_layout.h"
#include "unwind/stacks.h"

/* The strings are the reader's. They are "??" where they cannot be read. */
struct script_frame {
    size_t depth; /* of the C frame that runs it; the count of frames if the walk ended before it */
    const char *function, *qualified_name, *source;
    uint32_t line; /* or 0 */
};

/* All zero is an empty one. */
struct script {
    struct script_frame *items; /* the innermost first */
    size_t count, capacity;
};

void script_deinit(struct script *script);

/* All zero has found no interpreter yet. The rest is for python.c. */
struct python {
    struct space *space;
    const struct mapped_object *interpreter;
    uint64_t runtime; /* _PyRuntime; 0 for a version that we cannot read */
    struct python_layout layout;
    struct number_map objects_seen;

    struct {
        struct python_run *items; /* by their records' addresses */
        size_t count, capacity;
    } runs;
    struct {
        struct python_frame *items;
        size_t count, capacity;
    } frames;

    struct {
        struct script_frame *items;
        size_t count, capacity;
    } named;
    struct text_map named_by_frame; /* positions plus one */
    struct arena strings;
    size_t bytes_read, frames_given;
};

void python_deinit(struct python *python);

/*
 * Seeks the interpreter among a stack's objects, and if it is new, reads its threads. An unknown
 * version gets a warning.
 */
void python_find(struct python *python, struct space *space, const struct stack *stack);

/* Before a process is stopped: seeks it by its file's name, and reads no threads. */
void python_find_by_name(struct python *python, struct space *space);

static inline bool python_is_readable(const struct python *python)
{
    return python->runtime;
}

/* Reads the chains of frames again, and no more: it may be called while a process is stopped. */
void python_read_threads(struct python *python);

/* Appends the Python frames that a stack runs. */
void python_frames_of(struct python *python, const struct stack *stack, struct script *script);
