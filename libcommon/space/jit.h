/* The code that a process generated while it ran. Its space owns what is known of that. */
#pragma once

#include "space/space.h"

struct jit;

/* Call it when the process is first seen: whose files to trust can be learnt only while it lives.
 */
void jit_note_process(struct space *space);

/* NULL is allowed. */
void jit_close(struct jit *jit);

/* Fills in the object and the vaddr of generated code. False leaves the location as it was. */
bool jit_locate(struct space *space, uint64_t address, struct location *location);
