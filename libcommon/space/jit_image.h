/*
 * An ELF image in which a compiler describes its code to a debugger. It is the object file that was
 * compiled, with each section's run-time address written into its header.
 */
#pragma once

#include "space/jit_code.h"

/*
 * Adds each section of code as a function, and takes over the bytes. Its symbols and DWARF are read
 * only when an address in it is asked about. The error gives only a cause.
 */
bool jit_image_add(struct jit_code *code, struct space *space, struct buffer *bytes,
                   struct error *error);
