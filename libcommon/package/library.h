/* The checks of a static library. Its members get no build ID, and keep their own DWARF. */
#pragma once

#include "package/facts.h"

/* Fills empty facts. Each finding stands for all the members that it is true of. */
void library_examine(struct facts *facts, struct span bytes, const struct verify_settings *settings,
                     struct findings *findings);
