/* elf-sym --filter. */
#pragma once

#include "cli/options.h"

/* Copies each log, or with none standard input, to standard output, resolving its frames. */
void filter_logs(struct operands operands);
