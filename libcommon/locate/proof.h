/* The one test that a file is the one that was asked for, wherever it came from. */
#pragma once

#include "locate/request.h"

/* The errors give only a cause. */
bool proof_check(const struct request *request, const struct elf_file *candidate,
                 struct error *error);

/* What tells one file from another. The CRC is asked for only when no build ID can tell. */
struct identity {
    const char *build_id; /* or NULL */
    uint32_t (*crc)(const void *file);
    const void *file;
};

/* The same test, for a debug or dwz file that is no longer open. */
bool proof_check_identity(const struct request *request, const struct identity *found,
                          struct error *error);

/* Its first step, for a file that is known only by its ID. A NULL `wanted` takes any. */
bool proof_check_build_id(const char *wanted, const char *found, struct error *error);

/* True when a process's headers hold an ID, and so prove a file. Two builds may share the rest. */
bool proof_headers_have_id(const struct elf_file *headers);
