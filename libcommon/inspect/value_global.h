/* Global variables by name, in any object of a space. The program's come first. */
#pragma once

#include "inspect/value_frame.h"

bool object_is_program(struct space *space, const struct mapped_object *object);

/*
 * `near` is the frame that asks, whose own file's statics hide all others; it may have no scopes.
 * The variable is to be read in `frame`. A name that nothing has fails with ERROR_NOT_FOUND.
 */
bool global_find(const struct value_frame *near, struct text name, struct value_frame *frame,
                 struct variable *variable, struct error *error);

/* The program may hold a copy of a library's variable, and then the library's own is not used. */
void global_follow_copy(const struct value_frame *frame, const struct variable *variable,
                        uint64_t *address);

/* By the symbol tables alone. */
bool global_find_symbol(struct space *space, struct text name, uint64_t *address, uint64_t *size,
                        struct error *error);
