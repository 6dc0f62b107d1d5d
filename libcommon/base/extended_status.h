/* What only statx(2) tells of a file. musl has no wrapper for it before 1.2.5. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* UINT64_MAX where the file system does not keep it. */
uint64_t file_birth_time_ns(int descriptor);

bool path_is_mount_point(const char *path);
