/* A process's frames as the kernel or the processor recorded them, mended by what its code shows.
 */
#include <linux/perf_event.h>

#include "module/rules.h"
#include "profile/stack_maker.h"

struct chain {
    struct stack_maker *maker;
    struct space *space;
    const struct unwind_abi *abi; /* or NULL */

    struct cursor words;
    size_t entries; /* that the kernel recorded, its own too */
    struct site last;
    bool is_whole, follows_gap;
};

/* 0 at the end. */
static uint64_t next_address(struct chain *chain)
{
    while (cursor_left(&chain->words)) {
        uint64_t word = cursor_u64(&chain->words);

        chain->entries += word < (uint64_t)PERF_CONTEXT_MAX;
        if (word && word < (uint64_t)PERF_CONTEXT_MAX)
            return word;
    }
    return 0;
}

static uint64_t peek_address(const struct chain *chain)
{
    struct chain ahead = *chain;

    return next_address(&ahead);
}

static struct site find_site(struct chain *chain, uint64_t address, bool is_exact)
{
    return *user_code_find(&chain->maker->user, chain->space, address, is_exact);
}

static void add_site(struct chain *chain, const struct site *site, bool follows_gap)
{
    struct frame_list *frames = chain->maker->frames;

    frames_add_site(frames, site, METHOD_RECORDED);
    frames->items[frames->count - 1].follows_gap = follows_gap;
    chain->last = *site;
    chain->is_whole |= user_code_starts_thread(&chain->maker->user, site);
}

static bool may_be_return_address(const struct site *site)
{
    return site->rule.kind != SITE_NOT_CODE &&
           (site->rule.call != CALL_NONE || site->rule.kind == SITE_OUTERMOST);
}

/* The link register */

static bool is_in_last_function(struct chain *chain, const struct site *site)
{
    return locations_share_function(chain->maker->user.locations, site_location(&chain->last),
                                    site_location(site));
}

/* perf records it with -g on arm64. Until a function has its frame, only that has the caller. */
static void add_link(struct chain *chain, uint64_t link)
{
    if (chain->abi->has_signed_addresses)
        link &= UINT64_MAX >> __builtin_clzll((space_limit(chain->space) - 1) | 1);

    struct site caller = find_site(chain, link, false);
    bool is_unsaved = chain->last.rule.kind == SITE_SHORT && !chain->last.rule.return_address;

    if (!may_be_return_address(&caller))
        return;

    /* In a recursion, the same address may rightly come twice. */
    if (link == peek_address(chain)
            ? is_unsaved && is_in_last_function(chain, &caller)
            : is_unsaved || (!is_in_last_function(chain, &caller) &&
                             site_is_called_from(chain->maker, &chain->last, &caller)))
        add_site(chain, &caller, false);
}

/*
 * On ppc64 the second entry is always the link register. The third is the function's own return
 * address if it has a frame, though that is stale until it has been saved.
 */
static void add_ppc64_link(struct chain *chain)
{
    const struct site *site = &chain->last;
    struct site link = find_site(chain, cursor_u64(&chain->words), false);
    struct frame_row row;

    chain->entries++;
    if (!site->module || !module_find_row(site->module, site_lookup_vaddr(site), &row)) {
        if (link.address != peek_address(chain) && !is_in_last_function(chain, &link))
            add_site(chain, &link, false);
        return;
    }

    bool has_frame = row.cfa.base != chain->abi->sp || row.cfa.offset != 0;
    bool is_saved = row.registers[row.return_address].kind == RULE_AT_OFFSET;

    if (has_frame && is_saved)
        return;
    if (has_frame) {
        cursor_skip(&chain->words, sizeof(uint64_t));
        chain->entries++;
    }

    /* Between the release of its frame and mtlr, nothing that was recorded has the caller. */
    if (is_saved && is_in_last_function(chain, &link))
        chain->follows_gap = true;
    else
        add_site(chain, &link, false);
}

/* Frame pointers */

/* The kernel does not say why it stopped. */
static enum stack_fault judge_end(const struct chain *chain, const struct perf_event *event)
{
    enum site_kind kind = chain->last.rule.kind;

    if (chain->is_whole)
        return FAULT_NONE;
    if (chain->entries >= event->max_stack)
        return FAULT_MAX_STACK;
    if (kind == SITE_NO_FILE || (kind == SITE_SHORT && !site_lacks_frame(&chain->last, chain->abi)))
        return FAULT_UNEXPLAINED;
    return FAULT_NO_FRAME_POINTER;
}

void add_user_chain(struct stack_maker *maker, struct space *space, struct cursor words,
                    uint64_t link, struct sample *sample)
{
    const struct arch *arch = maker->user.native.arch;
    struct chain chain = {maker, space, arch->unwind, words, maker->frames->count + 1};
    struct site site = find_site(&chain, cursor_u64(&chain.words), true);

    /* simpleperf unwinds copied stacks as it records, and writes them as chains. */
    bool is_unwound = maker->header->is_of_simpleperf;

    add_site(&chain, &site, false);
    if (arch->machine == EM_PPC64 && cursor_left(&chain.words))
        add_ppc64_link(&chain);
    else if (link)
        add_link(&chain, link);

    for (uint64_t address; (address = next_address(&chain)); chain.follows_gap = false) {
        bool lacks_frame = !is_unwound && site_lacks_frame(&chain.last, chain.abi);

        /* Beyond a thread's start, and in code without frames, the register holds anything. */
        site = find_site(&chain, address, false);
        if ((chain.is_whole || lacks_frame) && !may_be_return_address(&site))
            break;

        if (chain.follows_gap)
            sample->gap = FAULT_LOST_CALLER;
        else if (lacks_frame)
            chain.follows_gap = add_lost_caller(maker, space, &chain.last, &site, sample);
        add_site(&chain, &site, chain.follows_gap);
    }

    sample_set_cut(sample, judge_end(&chain, &maker->header->events.items[sample->event]));
}

/* Each record is of a call that has not returned, the newest first: from, to, and flags. */
void add_branch_stack(struct stack_maker *maker, struct space *space, uint64_t pc,
                      struct span branches, struct sample *sample)
{
    struct chain chain = {maker, space, .words = cursor_over(branches, maker->header->big_endian)};
    struct cursor newest = chain.words;

    cursor_skip(&newest, sizeof(uint64_t));

    struct site site = find_site(&chain, pc ? pc : cursor_u64(&newest), true);

    add_site(&chain, &site, false);
    for (uint64_t call; (call = cursor_u64(&chain.words));) {
        cursor_skip(&chain.words, 2 * sizeof(uint64_t));
        site = find_site(&chain, call, true);
        add_site(&chain, &site, false);
    }

    sample_set_cut(sample, chain.is_whole ? FAULT_NONE : FAULT_LBR_DEPTH);
}
