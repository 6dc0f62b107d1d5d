/*
 * An ELF image in which a compiler describes its code to a debugger. It is the object file that was
 * compiled, with each section's run-time address written into its header.
 */
#pragma once

#include "space/jit_code.h"

/* Appends some of the process's memory. False, with nothing added, unless all of it was read. */
struct memory_source {
    bool (*read)(void *argument, uint64_t address, uint64_t size, struct buffer *bytes);
    void *argument;
};

/*
 * Adds each section of code as a function, and takes over the bytes. Its symbols and DWARF are read
 * only when an address in it is asked about. The error gives only a cause.
 */
bool jit_image_add(struct jit_code *code, struct context *context, struct buffer *bytes,
                   struct memory_source memory, struct error *error);
