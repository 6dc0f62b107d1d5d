/* Turns a frame's number into a vaddr in one file, and refuses a file that does not fit the frame.
 */
#pragma once

#include "logs/frame.h"
#include "module/module.h"

/* `adjustment` is 1 for a return address, and is not taken off. */
bool log_frame_vaddr(const struct log_frame *frame, unsigned adjustment, struct module *module,
                     uint64_t *vaddr, struct error *error);
