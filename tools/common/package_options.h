/* The option of the commands that read packages. */
#pragma once

#include <stdint.h>

#include "cli/options.h"

/* --max-unpacked, and its value. */
extern const struct option_spec max_unpacked_option[];
extern uint64_t max_unpacked;
