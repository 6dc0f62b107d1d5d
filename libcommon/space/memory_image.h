/*
 * Puts a library together again from a process's memory or a full core, for when its file is gone.
 * That has no section headers, and so gives only the exported symbols.
 */
#pragma once

#include "space/object.h"

/* Fills the empty buffer, for an object whose `elf` was read from the process. */
bool memory_image_read(struct space *space, const struct mapped_object *object,
                       struct buffer *image);
