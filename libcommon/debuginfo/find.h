/*
 * Finds the files that belong to an object: locally, then in the debuginfod client's cache, then
 * through debuginfod. Wherever one came from, it is returned only when it proves to be the right
 * one; any other gets a warning. The caller closes what it gets. NULL means "not found".
 */
#pragma once

#include "debuginfo/search.h"

/*
 * The separate debug file of `binary`, which lies at `location`. It may hold only symbols, when
 * there is none with DWARF. Without `may_fetch`, no server is asked.
 */
struct elf_file *find_debug_file(struct finder *finder, const struct elf_file *binary,
                                 const struct place *location, bool may_fetch);

struct elf_file *find_debug_file_by_id(struct finder *finder, const char *build_id, bool may_fetch);

/* The dwz file that `debug` names. */
struct elf_file *find_alt_file(struct finder *finder, const struct elf_file *debug);

/* The run-time file, by its .build-id link or from debuginfod. */
struct elf_file *find_executable_by_id(struct finder *finder, const char *build_id, bool may_fetch);
