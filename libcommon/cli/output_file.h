/*
 * Every file that a command writes for the user goes through here, so that nothing of theirs is
 * lost. Name the inputs, then prepare each output before the work starts, and write it at the end.
 *
 * A regular file, found through any links, is written beside its place and renamed. A device or a
 * pipe is written directly, and "-" is standard output.
 */
#pragma once

#include "base/cursor.h"

/* All zero is an output that was not asked for. It borrows its strings. */
struct output_file {
    const char *option, *path;
    bool has_earlier; /* a file with something in it is there now */
};

/* No output replaces this file, or is more readable than it. "-" is standard input; NULL is
 * allowed. */
void output_files_add_input(const char *path);

/* Ends the process unless the file can be written without loss. A NULL path does nothing. */
void output_file_prepare(struct output_file *file, const char *option, const char *path);

/* A failure leaves the earlier file, and sets the exit status. The other outputs may still be
 * written. */
void output_file_write(const struct output_file *file, struct span contents);

/* For the result of an input that broke off. If there is an earlier file, it goes to PATH.partial.
 */
void output_file_write_partial(const struct output_file *file, struct span contents);
