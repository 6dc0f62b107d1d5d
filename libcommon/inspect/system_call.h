/* The system call that a thread is in, from its registers, and what the call is named. */
#pragma once

#include "space/space.h"

/* For a thread whose registers were saved: the call that it is in, or has just made. */
struct system_call system_call_of(struct space *space, const struct thread *thread);

/* The same from a signal frame's registers. On x86 they have lost the number, which is then -1. */
struct system_call system_call_at(struct space *space, const struct registers *registers,
                                  bool is_thumb);

/* The signal that the registers show the thread to have just sent to itself, or 0. */
unsigned system_call_raises(struct space *space, const struct registers *registers, bool is_thumb,
                            uint32_t thread);

bool thread_is_in_thumb_code(const struct space *space, const struct thread *thread);

/* These give NULL for a call that is not known. The caller frees the name. */
char *system_call_name(const struct space *space, const struct system_call *call);
char *system_call_name_in(uint32_t audit_id, uint32_t number);

/* The descriptor that a call of this name works on, or -1. */
int system_call_descriptor(const char *name, const struct system_call *call);
