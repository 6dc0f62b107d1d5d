/*
 * Where gdb looks once a set is installed, when an ordinary user runs it. Our own search tries more
 * places and opens more forms of file, so it cannot be the judge of a package.
 */
#pragma once

#include "package/set.h"

/* From the least telling to the most. */
enum gdb_outcome {
    GDB_NOT_THERE,
    GDB_HIDDEN_ID, /* of the binary or of the file, in no section */
    GDB_STALE_CRC, /* it lies at the debuglink's name alone, and has another CRC */
    GDB_PACKED,    /* the whole file is compressed */
    GDB_PRIVATE,
    GDB_LOADS,
};

struct gdb_result {
    enum gdb_outcome outcome;
    const struct member *obstacle; /* the file, or the folder on the way to it */
};

struct gdb_result gdb_find_debug_file(const struct package_set *set, const struct member *binary);
struct gdb_result gdb_find_alt_file(const struct package_set *set, const struct member *debug);
struct gdb_result gdb_find_split_unit(const struct package_set *set, const struct member *binary,
                                      const struct member *debug,
                                      const struct split_reference *unit);

/* True when it is known where the file will lie, so that gdb's search can be judged. */
static inline bool has_known_place(const struct member *member)
{
    return !member->is_loose && !member->outside;
}

/*
 * Adds the warning for a file that only elfbox would load. `what` is as in "its dwz file", and
 * `place` is where gdb would find it.
 */
void gdb_report(struct gdb_result result, enum check check, const char *what,
                const struct member *file, const char *place, struct findings *findings);
