/* Debug files that belong to no binary in the set. */
#pragma once

#include "package/set.h"

/* Call it once every binary has been paired, and every dwz file sought. */
void check_orphans(const struct package_set *set);
