/*
 * What the walker knows of one code address: whose it is, and how to step from it to the caller.
 * Nearly every row needs only sp, the frame pointer and the return address. Those fit in eight
 * bytes, which each module remembers by vaddr, and a small cache holds by address.
 */
#pragma once

#include "arch/call_site.h"
#include "debuginfo/frame_row.h"
#include "space/symbolize.h"

enum site_kind {
    SITE_SHORT = 1,
    SITE_GENERAL, /* its whole row is needed */
    SITE_OUTERMOST,
    SITE_SIGRETURN, /* a signal trampoline that is known by its code */
    SITE_NO_RULE,
    SITE_NO_FILE,
    SITE_NOT_CODE,
};

struct short_rule {
    /* The CFA counts from sp or the frame pointer, and these from the CFA. 0 is "not saved". */
    int16_t return_address, fp;
    uint32_t cfa_offset : 22;
    uint32_t cfa_is_from_fp : 1;

    uint32_t kind : 3;     /* enum site_kind */
    uint32_t source : 2;   /* enum rule_source */
    uint32_t call : 2;     /* enum call_kind: what comes before a return address */
    uint32_t is_exact : 1; /* the address is that of the instruction, and not of the one after */
};

struct site {
    uint64_t address;
    uint64_t key;
    struct short_rule rule;

    struct mapped_object *object; /* or NULL */
    struct module *module;        /* or NULL; the space holds it */
    uint64_t vaddr;               /* of `address`, where `is_placed` */
    uint64_t function_vaddr;      /* by its rule, if that was just looked up; otherwise 0 */
    bool is_placed;

    uint32_t tag; /* 0 at first, and then the caller's own */
};

#define SITE_CACHE_SIZE 4096

/* All zero is an empty cache. It serves any number of spaces. */
struct site_cache {
    struct site sites[SITE_CACHE_SIZE];

    /* Optional: called on a miss in place of site_fill(), by a caller that remembers more. */
    void (*fill)(void *argument, struct site *site, struct space *space,
                 const struct frame_target *target, bool is_exact);
    void *argument;
};

void site_fill(struct site *site, struct space *space, struct frame_target target, bool is_exact);

/*
 * For any thread, and a site that has its vaddr in a module of which another has been filled. Gives
 * it the rule that site_fill() would, if that is a short one from .eh_frame.
 */
bool site_try_study(struct site *site, struct frame_target target, bool is_exact);

/* The site lasts until the next lookup. `generation` is the space's. */
static inline struct site *site_find(struct site_cache *cache, struct space *space,
                                     uint64_t generation, const struct frame_target *target,
                                     uint64_t address, bool is_exact)
{
    uint64_t key = generation << 1 | is_exact;
    struct site *site = &cache->sites[((address ^ key << 40) * UINT64_C(0x9e3779b97f4a7c15)) >> 52];

    if (__builtin_expect(site->address != address || site->key != key, 0)) {
        *site = (struct site){address, key};
        if (cache->fill)
            cache->fill(cache->argument, site, space, target, is_exact);
        else
            site_fill(site, space, *target, is_exact);
    }
    return site;
}

/* The vaddr to name it by, and to find its row by. */
static inline uint64_t site_lookup_vaddr(const struct site *site)
{
    return lookup_byte(site->vaddr, !site->rule.is_exact);
}

/* The site as space_resolve() would give it. */
struct code_address site_code(const struct site *site);

/* The trampoline at a site of the kind SITE_SIGRETURN. */
const struct sigreturn *site_sigreturn(const struct site *site, struct space *space,
                                       struct frame_target target);

/* The call that returns to a site in a module. */
struct call site_call(const struct site *site, struct frame_target target);

/* True when the site's code can be read from its module. */
bool site_has_file_code(const struct site *site);

/* The function that holds a site, by its symbol or else by its CFI. */
struct function_range {
    uint64_t start, size; /* each is 0 when it is not known */
    bool is_entry;        /* calls lead to its start: it is no PLT entry, and no cold part */
};

struct function_range site_function(const struct site *site);

/* By the symbol of a site in a module, or by its place near the entry point. */
bool site_is_in_clone(const struct site *site);
bool site_starts_a_thread(const struct site *site);

/* What the walker keeps in a module's memo. */
enum memo_kind { MEMO_RULE, MEMO_X86_FRAME, MEMO_FIBER };

static inline uint64_t memo_key(enum memo_kind kind, uint64_t number)
{
    return number ^ (uint64_t)kind << 61;
}

/* The symbol that holds a site. Its name is unknown when there is none. */
struct index_symbol site_symbol(const struct site *site);
