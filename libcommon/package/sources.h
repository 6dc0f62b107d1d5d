/*
 * The source files that a debug file's line tables name, and the two checks of them: that no path
 * leads into the folder of the build, and that the set holds those that it should.
 */
#pragma once

#include "base/map.h"
#include "debuginfo/line_program.h"

struct member;
struct package_set;

/* Where a unit was compiled. dwz may have moved the name into its own file. */
struct compilation_directory {
    struct text name;
    uint64_t alt_offset; /* in that file's .debug_str, plus one; or 0 */
};

struct source_file {
    const char *path;
    uint64_t alt_directory; /* as above, for a path that is relative to such a name */
};

/* It owns the paths. All zero is an empty list. */
struct source_list {
    struct source_file *items;
    size_t count, capacity;
    struct text_map seen;
    struct arena paths;
};

/* Adds the files that some rows of one sequence lie in. `known` has a flag for each file. */
void source_list_add(struct source_list *sources, const struct line_program *program,
                     const struct line_sequence *sequence, struct compilation_directory directory,
                     bool *known);
void source_list_deinit(struct source_list *sources);

/* Call it once every binary has been paired. */
void check_sources(const struct package_set *set);
