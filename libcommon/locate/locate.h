/*
 * The one search for files. It goes down the list of candidates.h, puts each through the test of
 * proof.h, and logs what it did. The caller closes the file that it gets. NULL means "not found".
 */
#pragma once

#include "locate/candidates.h"

/* A debug file may hold only symbols, when there is none with DWARF. */
struct elf_file *locate_file(struct search *search, const struct request *request);

/* For what is no ELF file: offers each path where it may be to `try_path`, until that is true. */
bool locate_path(struct context *context, const struct request *request,
                 bool (*try_path)(void *argument, const char *path), void *argument);

/*
 * Files that stand in for the machine's own, such as a set of packages that is not installed. The
 * tree judges each place itself, in the order that the other commands would try them.
 */
struct file_tree {
    /* `is_by_name` when the place comes from the request's name, and not from its ID. */
    void (*try_inside)(struct file_tree *tree, const char *path, bool is_by_name);

    /*
     * A place on this machine. `location` is the path within its root, or NULL for a download that
     * was not wanted or did not come. False ends the search.
     */
    bool (*try_outside)(struct file_tree *tree, const char *path, const char *location,
                        bool is_by_name);

    /* Whether a download, old or new, is worth looking at. */
    bool (*wants_download)(struct file_tree *tree, const char *path);
};

void locate_in_tree(struct context *context, struct file_tree *tree, const struct request *request);

/* A request for the separate debug file of `binary`, which lies at `places`. */
struct request request_for_debug_file(const struct elf_file *binary,
                                      const struct place_list *places, enum reach reach);

/* The dwz file that `debug` names. */
struct elf_file *locate_alt_file(struct search *search, const struct elf_file *debug);

/* Words the error for a file that was not found, with what the user could do about it. */
void locate_explain_miss(const struct context *context, const char *subject, const char *wanted,
                         struct error *error);
