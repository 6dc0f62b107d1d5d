/* Turns a frame's number into a vaddr in one file, and refuses a file that does not fit the frame.
 */
#pragma once

#include "index/name_search.h"
#include "process/log_frame.h"

/* `names` belongs to this index. `adjustment` is 1 for a return address, and is not taken off. */
bool log_frame_vaddr(const struct log_frame *frame, unsigned adjustment, struct index *index,
                     struct name_search *names, uint64_t *vaddr, struct error *error);
