/* Archives inside an operand, which are not opened. A run must not pass for what they hold. */
#pragma once

#include "package/operand.h"

/* Call it once the operand has been read. `is_loose` says that it is not laid out as a root. */
void check_nested_archives(struct operand *operand, bool is_loose);
