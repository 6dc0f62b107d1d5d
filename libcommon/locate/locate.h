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

/* Tries one candidate of the kind CANDIDATE_DOWNLOAD, for a caller that goes down the list itself.
 */
struct elf_file *locate_download(struct search *search, const struct request *request,
                                 const struct candidate *candidate);

/* A request for the separate debug file of `binary`, which lies at `places`. */
struct request request_for_debug_file(const struct elf_file *binary,
                                      const struct place_list *places, enum reach reach);

/* The dwz file that `debug` names. */
struct elf_file *locate_alt_file(struct search *search, const struct elf_file *debug);

/* What the user could do about a file that was not found. */
const char *locate_advice(const struct context *context);
