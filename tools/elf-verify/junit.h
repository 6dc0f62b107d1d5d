/* The JUnit XML report. A failure to write it ends the process. */
#pragma once

#include "package/set.h"

/* Opened before the work, so that a bad path costs no wait. */
int junit_open(const char *path);

/* Closes the descriptor. */
void junit_write(int descriptor, const char *path, const struct package_set *set);
