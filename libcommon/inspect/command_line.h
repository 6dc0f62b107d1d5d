/* A process's whole command line. A core's note has only its first 79 bytes. */
#pragma once

#include "space/space.h"

/* With spaces between the arguments. One that is cut ends in "...". The caller frees it; or NULL.
 */
char *command_line_of(struct space *space);
