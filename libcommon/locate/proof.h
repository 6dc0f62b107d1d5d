/* The one test that a file is the one that was asked for, wherever it came from. */
#pragma once

#include "locate/request.h"

/* The errors give only a cause. */
bool proof_check(const struct request *request, const struct elf_file *candidate,
                 struct error *error);

/* The same test, for a debug or dwz file that is no longer open. `build_id` may be NULL. */
bool proof_check_identity(const struct request *request, const char *build_id, uint32_t crc,
                          struct error *error);

/* Its first step, for a file that is known only by its ID. A NULL `wanted` takes any. */
bool proof_check_build_id(const char *wanted, const char *found, struct error *error);
