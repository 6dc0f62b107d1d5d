/*
 * One operand, as a supply of files to examine. One thread at a time takes a file from it, and
 * examines that file while another takes the next: so even a single package keeps all cores busy.
 */
#pragma once

#include "archive/reader.h"
#include "package/set.h"

struct operand {
    const char *name; /* as it was typed; borrowed */
    bool is_tree, is_changes;
    bool is_for_root; /* its format says that its names are those of installed files */
    uint64_t size;    /* of all its files on disk */

    struct member_list members; /* in order; they are the caller's */
    size_t package_count;       /* of those in a tree, which have become operands themselves */
    bool incomplete;

    size_t next_member;            /* of a tree */
    struct package_reader *reader; /* of a package */
    int descriptor;
};

/* A file that has been taken and not yet examined. */
struct taken_file {
    struct member *member;
    char *path; /* on disk, or NULL when it was extracted */
    struct extracted contents;
};

/*
 * Lists a tree's files, and examines nothing yet. Adds the packages that a folder holds or that a
 * .changes file lists, which are to be operands too.
 */
void operand_init(struct operand *operand, const char *name, struct string_list *packages);
void operand_deinit(struct operand *operand);

/* True when its files lie as they will once installed. A package must have been read first. */
bool operand_is_root(const struct operand *operand);

/* False when there is no more. The options must outlive the operand. */
bool operand_take(struct operand *operand, const struct package_options *options,
                  const struct verify_settings *settings, struct taken_file *file);

/* Examines the file, and releases it. */
void taken_file_examine(struct taken_file *file, const struct verify_settings *settings);
