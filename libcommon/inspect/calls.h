/*
 * The functions on a stack, inlined ones too, by names that stay the same from build to build, and
 * which of them belong to a language's runtime rather than to the program.
 */
#pragma once

#include "inspect/tail_calls.h"

struct call_name {
    size_t depth;     /* of its frame */
    size_t inlined;   /* which of the functions there, from 0 for the innermost */
    const char *name; /* without parameters, template arguments or ".cold"; empty when unknown */
    bool is_runtime;
    struct code_address code; /* its frame's, unless it left none */
};

/* All zero is an empty list. */
struct call_list {
    struct call_name *items; /* the innermost first */
    size_t count, capacity;
    struct arena names;

    /* Optional. With it, the functions that ended in a tail call are listed too. */
    struct tail_call_finder *tail_calls;
};

void calls_deinit(struct call_list *calls);

/* Appends the functions of one frame. */
void calls_add_frame(struct call_list *calls, const struct stack *stack, size_t depth);

/* Appends those of up to `count` frames from `first` on. It stops after a signal handler. */
void calls_add_frames(struct call_list *calls, const struct stack *stack, size_t first,
                      size_t count);

/* `patterns` are names with '|' between them. One that ends in '*' is a name's start. */
bool name_is_among(const char *name, const char *patterns);

/* The innermost call that has such a name, or NULL. */
const struct call_name *calls_find(const struct call_list *calls, const char *patterns);

/* True in a shared C library, C++ runtime or dynamic loader. */
bool code_is_in_runtime_library(const struct code_address *code);
