/* The JUnit XML report. */
#pragma once

#include "cli/output_file.h"
#include "package/set.h"

void junit_write(const struct output_file *file, const struct package_set *set);
