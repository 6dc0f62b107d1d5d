/* Debian's .changes and .buildinfo files, which list what one build has made. */
#pragma once

#include "base/buffer.h"
#include "package/findings.h"

bool has_changes_name(const char *path);

/* Adds the path of each .deb and .ddeb that it lists, and a finding for each that is not as listed.
 */
void changes_read(const char *path, struct string_list *packages, struct findings *findings);
