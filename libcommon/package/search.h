/*
 * The one search, with a package set as its tree. The places come from locate/candidates.h and the
 * test from locate/proof.h, so a file that is found here is one that the other commands find once
 * the set is installed.
 */
#pragma once

#include "locate/request.h"
#include "package/set.h"

/* What lies at the places of one request. The lists are in the order of the search. */
struct search_result {
    struct member *found;     /* the one that the other commands would use, or NULL */
    struct member_list named; /* all at a place that comes from a name, right or wrong */
    bool is_pending;          /* it stopped at a file from outside that is not yet examined */
};

void search_result_deinit(struct search_result *result);

/* Adds the files that the set lacks, from --debug-dir and with --fetch from debuginfod. */
void set_add_outside_files(struct package_set *set);

struct search_result set_find_debug_file(const struct package_set *set,
                                         const struct member *binary);
struct search_result set_find_alt_file(const struct package_set *set, const struct member *debug);

/* Adds each split unit of `debug` that is in no .dwp or .dwo file that would be found. */
void set_find_split_units(const struct package_set *set, const struct member *debug,
                          struct split_references *missing);

/* The test of a file that has the name in a binary's debuglink. */
bool is_debug_file_of(const struct member *binary, const struct member *debug);

/*
 * True when nothing says where one of the two will be installed beside the other, as with files
 * that are typed one by one. The other commands find such a file through --search.
 */
bool may_lie_anywhere(const struct member *file, const struct member *referrer);
