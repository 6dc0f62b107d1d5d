/* What a module is made of. For the files of this folder alone. */
#pragma once

#include "base/map.h"
#include "cache/cache.h"
#include "index/builder.h"
#include "index/index.h"
#include "module/module.h"

/* What one speller makes of its symbols, on first need: a list of symbols for each spelling. */
struct spellings {
    symbol_speller *spell;
    struct spellings *next; /* another speller's */
    bool are_made;
    struct text_map last_link;
    struct {
        struct name_link *items;
        size_t count, capacity;
    } links;
};

struct module {
    struct context *context;
    struct cache *cache;         /* or NULL */
    struct module_origin origin; /* its strings and bytes are in `storage` */
    struct arena storage;
    size_t holders, holders_in_table;
    size_t footprint_in_table;

    struct index *index;

    /* For a module that is no ELF file, whose index is empty: see kind.h. */
    const struct module_kind *kind;
    void *state;
    struct resolution scratch;

    /* The same build's run-time file, when this is only its debug file: it has the PLT. */
    struct module *runtime;

    const struct index *sites; /* one of `other_indexes`, made on first need */

    struct index *demangled;          /* the names of `index`; one of `other_indexes`, or NULL */
    atomic_bool demangled_is_damaged; /* any thread may find that */
    bool demangled_built;             /* a run tries only once */

    /* Those that were replaced, and those of single units. Earlier answers borrow from them. */
    struct {
        struct index **items;
        size_t count, capacity;
    } other_indexes;

    /* While `index` has no units, and each is built when it is asked about. */
    struct builder *builder;
    struct number_map unit_indexes; /* from a unit's number to a place in `other_indexes`, plus 1 */
    struct completion *completion;  /* set while the whole is being built in the background */

    bool distrusts_entry; /* it was found damaged, and may not have been removed */
    bool damage_reported;
    char *shortcut_path;     /* NULL when it can have none */
    uint64_t started_ns;     /* the time of day before any of its files was opened */
    struct error not_stored; /* its message is empty when the cache holds the index */

    uint64_t round; /* set by module_prepare(), and never the same twice */
    size_t lookups;
    struct {
        size_t lookups, units;
    } since_wait; /* in this epoch */
    unsigned epoch;
    struct error broken; /* once its message is set, every lookup fails with it */

    struct name_hint name_hint;
    struct spellings *spellings;
    struct elf_file *runtime_file;
    bool runtime_file_sought;

    /* Made on first need. Through the pointer, only commands that unwind link their readers. */
    struct module_rules *rules;
    void (*close_rules)(struct module_rules *rules);
};

/* A module with an origin and no index yet, which the caller holds. */
struct module *module_create(struct context *context, const struct module_origin *origin);

/* About how much heap it holds. */
size_t module_footprint(const struct module *module);

/* The search behind module_open_build_id(). Its layout may say that offsets were rewritten. */
struct module *module_load_build_id(struct context *context, const char *build_id, unsigned flags,
                                    struct error *error);

/* Visits each open module, some more than once. The visitor must open none. */
void module_table_visit(struct context *context, void (*visit)(struct module *module));

/* Warns once for each module. NULL or an empty text is no damage. */
void module_report_damage(struct module *module, const char *damage);

/* Takes over an index, and keeps the one that it replaces. */
void module_swap_in(struct module *module, struct index *index);

/* Maps an entry of its cache, on any thread. NULL when it is not there, or is damaged. */
struct index *module_find_entry(const struct module *module, struct hash128 key,
                                enum cache_file_kind kind);

struct entry_job {
    const struct module *module;
    struct builder *builder;
    typeof(builder_index_whole) *build;
    enum cache_file_kind kind;
    struct cache *cache; /* or NULL */
    bool distrusts_entry;
    struct error not_stored; /* its message is emptied once the cache holds the entry */
};

/* Maps the entry of the builder's files, or else builds and stores it. For any thread. */
struct index *module_make_entry(struct entry_job *job, struct error *error);

/* Makes this entry its index. False when it is not there, or is damaged. */
bool module_map_entry(struct module *module, struct hash128 key);

/* The index of one unit, while there is a builder. */
const struct index *module_unit_index(struct module *module, size_t unit, struct error *error);

/* Each of these needs a builder, and lets it go once the module has its whole index. */

/* Maps the whole index, or builds and stores it, or waits for the thread that is doing so. */
bool module_complete(struct module *module, struct error *error);

/* The same without waiting: the first call starts a thread, and a later one takes its result. */
bool module_complete_soon(struct module *module, struct error *error);

/* False when the cache does not hold it. */
bool module_complete_from_cache(struct module *module);

/* For a module that is being closed: lets its thread, if it has one, finish storing. */
void module_drop_completion(struct module *module);

/* Builds it anew from its origin, after a lookup has met damage. */
bool module_repair(struct module *module, struct error *error);
