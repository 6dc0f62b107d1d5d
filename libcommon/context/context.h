/*
 * A context holds the user's settings and all that is remembered on their behalf: the open modules,
 * the listed folders, the state of the servers and of the cache. Nothing is shared between two
 * contexts. Each serves one thread, and the workers of that thread's parallel loops.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "base/runtime.h"

/*
 * What some of llvm-symbolizer's options ask of an index, a bit each. Every set of them has entries
 * of its own in the cache, so the usual index pays for none.
 */
enum variant {
    VARIANT_DETAILS = 1 << 0,        /* each frame has a struct frame_detail */
    VARIANT_SHORT_NAMES = 1 << 1,    /* DW_AT_name in place of the linkage name */
    VARIANT_RELATIVE_PATHS = 1 << 2, /* no compilation directory */
    VARIANT_SKIP_LINE_ZERO = 1 << 3, /* a row of line 0 repeats the one before */
    VARIANT_SETS = 1 << 4,
};

/* All zero is the default. The context owns the lists, and borrows the strings. */
struct settings {
    const char *root;              /* another machine's tree, or NULL */
    struct string_list debug_dirs; /* laid out as /usr/lib/debug is; not under the root */
    struct string_list search;     /* files, and folders laid out in any way; not under the root */
    const char *dwp;               /* the package of every split unit, or NULL */

    bool offline, refetch;
    unsigned fetch_timeout; /* seconds, or 0 for the default */

    const char *cache_directory; /* or NULL for the usual one */
    unsigned most_modules;       /* that are kept open, or 0 for the default */

    bool no_cache;
    bool symbols_only;  /* no DWARF is read or fetched, and there are no frames */
    bool whole;         /* build all of an index at once, and check all of one that is cached */
    bool replies_early; /* a client waits: open a large file by its outline, even to store it */
    unsigned variant;
};

/* What the layers above keep here. Each part may use those after it. */
enum context_part {
    PART_MODULES,
    PART_SEARCH_LISTINGS,
    PART_SYSTEM_LISTINGS,
    PART_FETCHER,
    PART_CACHE,
    PART_COUNT
};

/* Fill in the settings, and zero the rest. It must not move once it is in use. */
struct context {
    struct settings settings;
    struct runtime runtime; /* enter it before any other call */
    unsigned epoch;  /* counts the refreshes: what was learnt in an earlier one may be stale */
    uint64_t rounds; /* gives each batch of lookups, and each state of a space, its own number */

    atomic_bool warned_of_store;

    struct {
        void *state;
        void (*deinit)(void *state);
    } parts[PART_COUNT];
};

/* Release every module and close every space first. */
void context_deinit(struct context *context);

/* Says that time has passed, so files and processes may have changed. It costs nothing at once. */
static inline void context_refresh(struct context *context)
{
    context->epoch++;
}

/* A part's state, zeroed on first use: a command links only the parts that it asks for. */
static inline void *context_part(struct context *context, enum context_part part, size_t size,
                                 void (*deinit)(void *state))
{
    if (!context->parts[part].state) {
        context->parts[part].state = must_calloc(1, size);
        context->parts[part].deinit = deinit;
    }
    return context->parts[part].state;
}
