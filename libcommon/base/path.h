/* File names. A string that one of these returns is the caller's to free, unless it is const. */
#pragma once

#include <stdbool.h>

char *path_join(const char *directory, const char *name);
char *path_directory(const char *path);

/* The last component, borrowed from `path`. */
const char *path_name(const char *path);

/*
 * The name by which we reach `path` in the tree `root`, as a process chrooted there would: neither
 * ".." nor a symbolic link leads out of it. The file need not exist. A NULL root means our own.
 */
char *path_in_root(const char *root, const char *path);

/* It follows links. */
bool path_is_directory(const char *path);

/* $own_variable, else elfbox in $xdg_variable, else elfbox in that folder of $HOME, else NULL. */
char *path_of_user_folder(const char *own_variable, const char *xdg_variable, const char *in_home);

/* Removes a folder and all in it. It follows no link. */
bool path_remove_tree(const char *path);

/* Creates the directory and its parents, for this user alone. Sets errno on failure. */
bool path_make_directories(const char *path);
