/*
 * The demangled names of one index, as a second image with page sums of its own. A name is found by
 * where its mangled form lies in the index, which takes no hashing and no comparing.
 *
 *   header | buckets | rows | names | page sums
 *
 * A bucket covers 512 bytes of the index, and holds the offset of its first row. Rows are in order,
 * and each name ends where the next row's starts. A name that would not demangle is empty.
 */
#pragma once

#include "index/index.h"

/* It differs between two builds of one index whose strings lie in another order. */
struct hash128 demangled_key(const struct index *index);

/*
 * Demangles on all cores, and leaves out the names that would take it past `most_bytes`. NULL when
 * the index is damaged.
 */
struct index *demangled_build(const struct index *index, uint64_t most_bytes);

/* `name` may be any text. What is not stored is unknown. False means that `demangled` is damaged.
 */
bool demangled_find(const struct index *demangled, const struct index *index, struct text name,
                    struct text *found);
