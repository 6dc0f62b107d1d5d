/* What a crashed process's memory says of why. */
#pragma once

#include "space/space.h"

/* glibc's message for an abort or a failed assertion, if `object` has one. The caller frees it. */
char *crash_abort_message(struct space *space, struct mapped_object *object, uint64_t bias);
