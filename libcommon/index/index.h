/*
 * The index of one ELF object: the only way from a vaddr to a symbol and its frames.
 *
 * Opening one finds the object's debug files and maps its entry in the cache. On a miss it is built
 * in memory: whole and then stored, or, for a large file on its first visit, only the units that
 * are asked for. A damaged entry is rebuilt in mid-lookup. Callers see none of that.
 *
 * An index holds no descriptor, and serves one thread, except where noted. The texts in an answer
 * are borrowed until the next call that is given this index.
 */
#pragma once

#include "debuginfo/search.h"
#include "index/answer.h"

/* All zero is the default. It is borrowed for as long as any index that was opened with it. */
struct index_options {
    struct search_settings search;
    bool no_cache;
    bool symbols_only; /* no DWARF is read or fetched, and there are no frames */
    bool whole;        /* build all of it at once, and check all of an entry that is there */
};

/* Where the object is. Only `path` is required. All of it is copied. */
struct index_origin {
    const char *path;      /* what to open; with `bytes`, only a name */
    uint64_t offset, size; /* a part of that file, such as a member of a zip; or both 0 */
    struct span bytes;     /* an object in memory, such as a vDSO */
    const char *location;  /* where to look beside, when `path` is a handle such as map_files/... */
    const char *object_root; /* a container's tree, to search for debug files as well */
    const char *build_id;    /* the ID that it must have */
};

struct index;

struct index *index_open(const struct index_origin *origin, const struct index_options *options,
                         struct error *error);

/* NULL is allowed. */
void index_close(struct index *index);
void index_close_pointee(struct index **index);
#define AUTO_INDEX CLEANUP(index_close_pointee)

/* These last until the index is closed. The layout has only the allocated sections. */
const struct elf_layout *index_layout(const struct index *index);
const char *index_build_id(const struct index *index); /* or NULL */
const char *index_path(const struct index *index);     /* as opened, or as the cache remembers it */

bool index_has_lines(const struct index *index);

/* True when it has lines, and no dwz or .dwo file was missing. */
bool index_is_complete(const struct index *index);

/* About how much heap it holds, for a caller that keeps many open. NULL is allowed. */
size_t index_footprint(const struct index *index);

/* Succeeds when the cache holds it. Otherwise the error says why not. */
bool index_check_stored(const struct index *index, struct error *error);

/* An address that nothing names is no error: see resolution_is_known(). */
bool index_resolve(struct index *index, uint64_t vaddr, struct resolution *resolution,
                   struct error *error);

/* Gets ready for about `count` lookups in a row. Call it before each batch of index_try_resolve. */
bool index_prepare(struct index *index, size_t count, struct error *error);

/* Threads may call this at once. False means that only index_resolve can answer. */
bool index_try_resolve(const struct index *index, uint64_t vaddr, struct resolution *resolution);

/* The merged symbol table, by vaddr. */
size_t index_symbol_count(const struct index *index);
bool index_symbol(struct index *index, size_t number, struct index_symbol *symbol,
                  struct error *error);

/* The `match`th symbol with exactly this name, from 0. Past the last, its name is unknown. */
bool index_symbol_named(struct index *index, struct text name, size_t match,
                        struct index_symbol *symbol, struct error *error);
