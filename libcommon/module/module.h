/*
 * A module is one binary, with all that we know of it: the only way from a vaddr to a symbol and
 * its frames. Those who open the same binary share one module, which lasts while anyone holds it.
 *
 * Opening one finds its debug files and maps its index from the cache. On a miss the index is
 * built: whole and then stored, or, for a large file on its first visit, only for the units that
 * are asked about. Once those are many the whole is built: on a thread, if they come a few at a
 * time. A damaged index is replaced in mid-lookup. Callers see none of that.
 *
 * A module holds no descriptor, and serves its context's thread, except where noted. Every text and
 * layout that it gives lasts as long as the module is held.
 */
#pragma once

#include "base/buffer.h"
#include "context/context.h"
#include "index/answer.h"

/* Where the binary is. Only `path` is required. All of it is copied. */
struct module_origin {
    const char *path;        /* what to open; with `bytes`, only a name */
    uint64_t offset, size;   /* a part of that file, such as a member of a zip; or both 0 */
    struct span bytes;       /* a binary in memory, such as a vDSO */
    const char *location;    /* where to look beside, when `path` is a handle like map_files/... */
    const char *object_root; /* a container's tree, to search for debug files as well */
    const char *build_id;    /* the ID that it must have */
    bool must_not_wait;      /* as OPEN_NO_WAIT */
};

enum open_flags {
    OPEN_NEEDS_OFFSETS = 1 << 0, /* a module that cannot translate file offsets is a failure */
    OPEN_NO_WAIT = 1 << 1,   /* queue a download, and fail with ERROR_PENDING: see fetch_queued() */
    OPEN_IS_KERNEL = 1 << 2, /* or a kernel module: not worth seeking among installed programs */
};

struct module;

/* The caller holds what these return, and releases it. A failure is remembered for a while. */
struct module *module_open(struct context *context, const struct module_origin *origin,
                           struct error *error);

/* Wherever it is. */
struct module *module_open_build_id(struct context *context, const char *build_id, unsigned flags,
                                    struct error *error);

/* The same, after a file would not do. `error` says why, and a failure adds to that. */
struct module *module_open_instead(struct context *context, const char *build_id, unsigned flags,
                                   struct error *error);

/*
 * The binary that a log or a profile names. The path is read under --root, and may be
 * "app.apk!/lib/x.so". Either it or the ID may be NULL. Given both, a file that is missing or has
 * another ID is passed over, and the binary is sought by its ID.
 */
struct module *module_open_named(struct context *context, const char *path, const char *build_id,
                                 unsigned flags, struct error *error);

/* A module that nobody shares, and that is closed as soon as it is released. */
struct module *module_load(struct context *context, const struct module_origin *origin,
                           struct error *error);

struct module *module_hold(struct module *module);

/* NULL is allowed. */
void module_release(struct module *module);
void module_release_pointee(struct module **module);

#define AUTO_MODULE CLEANUP(module_release_pointee)

/* True when more modules are held than a context likes to keep open: time to let some go. */
bool module_too_many_are_held(struct context *context);

/* The layout has only the allocated sections. */
const struct elf_layout *module_layout(const struct module *module);
const char *module_build_id(const struct module *module); /* or NULL */
const char *module_path(const struct module *module); /* as opened, or as the cache remembers it */
bool module_has_lines(const struct module *module);

/* True when it has lines, and no dwz or .dwo file was missing. */
bool module_is_complete(const struct module *module);

/* Succeeds when the cache holds its index. Otherwise the error says why not. */
bool module_check_stored(const struct module *module, struct error *error);

/* The binary or debug file that it was made from, opened anew. The caller closes it. */
struct elf_file *module_open_own_file(const struct module *module, struct error *error);

/* The run-time file, opened on first need, for its code. NULL when it is gone, or is another. */
const struct elf_file *module_runtime_file(struct module *module);

/* An address that nothing names is no error: see resolution_is_known(). */
bool module_symbolize(struct module *module, uint64_t vaddr, struct resolution *resolution,
                      struct error *error);

/* Why nothing names this vaddr. */
const char *module_explain_miss(const struct module *module, uint64_t vaddr);

/* Only the symbol, which needs no unit to be built. Without one, its name is unknown. */
bool module_symbol_at(struct module *module, uint64_t vaddr, struct index_symbol *symbol,
                      struct error *error);

/* Those of the function at the vaddr, which is 0 in `calls` where no DWARF describes one. */
bool module_tail_calls_at(struct module *module, uint64_t vaddr, struct function_tail_calls *calls,
                          struct error *error);

/* Gets ready for about `count` lookups. Call it before each parallel loop that uses the module. */
bool module_prepare(struct module *module, size_t count, struct error *error);

/* What one thread's last lookup found, which spares a nearby one most of its work. Zero it. */
struct lookup_hint {
    uint64_t round;
    struct index_hint in_index;
};

/* Threads may call this at once. False means that only module_symbolize() can answer. */
bool module_try_symbolize(const struct module *module, struct lookup_hint *hint, uint64_t vaddr,
                          struct resolution *resolution);

/*
 * For a batch whose names will be demangled: call it after module_prepare(). Where there are many,
 * it maps them from the cache, or in a long run over a cached index, makes and stores them all.
 */
void module_prepare_demangled(struct module *module);

/* demangle(), but quicker for a whole name that the module gave. It may be NULL. For any thread. */
struct text module_demangle(struct module *module, struct text name);

/* The merged symbol table, by vaddr. */
size_t module_symbol_count(const struct module *module);
bool module_symbol(struct module *module, size_t number, struct index_symbol *symbol,
                   struct error *error);

/* The `match`th symbol with exactly this name, from 0. Past the last, its name is unknown. */
bool module_symbol_named(struct module *module, struct text name, size_t match,
                         struct index_symbol *symbol, struct error *error);

/* Gives a name's other spellings and returns how many, as name_spellings() does. */
typedef size_t symbol_speller(struct text stored, struct buffer *scratch, struct text *spellings);

/* The same for the next symbol that `spell` spells so. `position` starts at 0. */
bool module_symbol_spelled(struct module *module, symbol_speller *spell, struct text spelling,
                           size_t *position, struct index_symbol *symbol, struct error *error);

/* All zero is an empty list. */
struct symbol_matches {
    struct index_symbol *items;
    size_t count, capacity;
};

void symbol_matches_deinit(struct symbol_matches *matches);

/*
 * Fills the empty list, in order of vaddr, with the symbols of a name as people write it: as
 * stored, as name@VERSION, or demangled, with or without its return type and parameters. Having
 * none is no error.
 */
bool module_find_symbols(struct module *module, struct text name, struct symbol_matches *matches,
                         struct error *error);

/* The same, or else by the short name that all overloads and instances share: see short_name.h. */
bool module_find_symbols_loosely(struct module *module, struct text name,
                                 struct symbol_matches *matches, struct error *error);
