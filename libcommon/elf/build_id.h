/*
 * A build ID is a string of lower-case hex digits, of any length. Those returned here are the
 * caller's to free. BPF and perf pad a short ID with zeros to 20 bytes, so compare with
 * build_id_matches(), not strcmp().
 */
#pragma once

#include "base/memory.h"
#include "elf/elf_file.h"

/* These return NULL when there is no ID. */
char *build_id_of_bytes(struct span bytes);
char *build_id_of_file(const struct elf_file *elf);

/* NULL unless the text is an even number of hex digits, at least four. */
char *build_id_parse(struct text text);

/* False when either is NULL. */
bool build_id_matches(const char *a, const char *b);

/* The ID without any zeros that may be padding: equal for two IDs that match. Borrowed. */
struct text build_id_unpadded(const char *build_id);

/* Adds the ID, and each shorter one that it may be the padded form of. */
void build_id_add_spellings(const char *build_id, struct string_list *spellings);
