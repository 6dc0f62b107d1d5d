/* File names. A string that one of these returns is the caller's to free, unless it is const. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

char *path_join(const char *directory, const char *name);
char *path_directory(const char *path);

/* The last component, borrowed from `path`. */
const char *path_name(const char *path);

/* The name as an absolute one without "." or "..". It goes by the text alone. */
char *path_normalize(const char *path);

/*
 * Told of each step on the way to a file. Gives the target if that is a link, and else a text whose
 * data is NULL. An empty target leads nowhere.
 */
typedef struct text link_reader(void *context, const char *path, bool is_last);

/* As path_in_root(), with links of the caller's own. Gives "" for a path that leads nowhere. */
char *path_resolve(const char *root, const char *path, link_reader *read_link, void *context);

/*
 * The name by which we reach `path` in the tree `root`, as a process chrooted there would: neither
 * ".." nor a symbolic link leads out of it. The file need not exist. A NULL root means our own.
 */
char *path_in_root(const char *root, const char *path);

/* Adds the names in a directory, without "." and "..", in no order. Sets errno on failure. */
bool path_list(const char *directory, struct string_list *names);

/* It follows links. */
bool path_is_directory(const char *path);

/* $own_variable, else elfbox in $xdg_variable, else elfbox in that folder of $HOME, else NULL. */
char *path_of_user_folder(const char *own_variable, const char *xdg_variable, const char *in_home);

/* Removes a folder and all in it. It follows no link. */
bool path_remove_tree(const char *path);

/* Creates the directory and its parents, for this user alone. Sets errno on failure. */
bool path_make_directories(const char *path);
