/* All the files that describe one object, found and opened. It owns them. */
#pragma once

#include "debuginfo/go_table.h"
#include "elf/symbol_set.h"
#include "locate/search_log.h"

struct object_files {
    struct elf_file *binary; /* what the user named: it may itself be a debug file */
    struct elf_file *debug;  /* these three may be NULL */
    struct elf_file *alt;    /* dwz */
    struct elf_file *mini;   /* unpacked from .gnu_debugdata */
    struct go_table *go;     /* or NULL */
    char *go_fault;          /* why a Go table beside DWARF is not used; or NULL */

    struct place_list places; /* of the binary: see place_list_add_file() */
    uint64_t debug_shift;     /* prelink moves a binary after its debug file was made */
};

/* Given `binary` and `places`, finds the rest. What is missing stays NULL. */
void object_files_find(struct object_files *files, struct search *search, bool symbols_only);

/* The same, but for the dwz file, which holds no symbols. */
void object_files_find_symbols(struct object_files *files, struct search *search, bool may_fetch);

/* Only the debug file. */
void object_files_find_debug_file(struct object_files *files, struct search *search,
                                  bool may_fetch);
void object_files_deinit(struct object_files *files);

/* The one that holds the DWARF, or NULL. */
const struct elf_file *object_files_dwarf(const struct object_files *files);

/* These fill and finish the set, which borrows from the files. The second adds the PLT stubs. */
void object_files_table_symbols(const struct object_files *files, struct symbol_set *symbols);
void object_files_symbols(const struct object_files *files, struct symbol_set *symbols);

bool object_files_check_unchanged(const struct object_files *files, struct error *error);
