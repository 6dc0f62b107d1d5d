/* What the instructions at and before an address say of the frame that it is. */
#pragma once

#include "base/cursor.h"

/* True when `code` starts with the trampoline that a signal handler returns to. */
bool code_is_sigreturn(uint16_t machine, struct span code);
