/*
 * The kernel follows frame pointers. In a function that has set none up, the register is still an
 * older function's, and the chain goes on from that one's return address. So that function is left
 * out. But the call before the return address names it.
 */
#include "base/hash.h"
#include "module/rules.h"
#include "profile/stack_maker.h"

#define LARGEST_SEARCHED ((size_t)1 << 20)

/* An interrupt comes within some tens of instructions. */
#define RECENT_BYTES 256

enum mending_kind {
    MEND_NOTHING = 1,
    MEND_GAP,
    MEND_CALL,             /* the function has one call of the inner one, so the line is known */
    MEND_FUNCTION,         /* it has several */
    MEND_FUNCTION_AND_GAP, /* it has none that we can see */
};

struct mending {
    int32_t distance; /* from the outer return address */
    uint32_t kind;
};

struct calls {
    uint32_t count; /* plus one, so that a map can hold it */
    uint32_t last;  /* the return address of the last, from the start of the search */
};

bool site_lacks_frame(const struct site *site, const struct unwind_abi *abi)
{
    struct short_rule rule = site->rule;

    if (!abi || !abi->frame_record_count || abi->frame_records->is_back_chain)
        return false;
    if (rule.kind == SITE_GENERAL)
        return site_symbol(site).type == SYMBOL_PLT;
    if (rule.kind != SITE_SHORT)
        return rule.kind == SITE_SIGRETURN;

    /* Only x86's compilers move the CFA to the frame pointer whenever they have one. */
    if (abi->link == NO_REGISTER)
        return rule.source == RULES_GO ? !rule.fp : !rule.cfa_is_from_fp;
    return rule.source == RULES_GO ? !rule.return_address : !rule.fp;
}

/* Calls */

/* In stripped code it has only a vaddr, and that is 0 when nothing is known. */
static struct index_symbol function_of(const struct stack_maker *maker, const struct site *site)
{
    struct index_symbol symbol = site_symbol(site);

    if (!symbol.name.data)
        symbol.vaddr = maker->user.locations->items[site_location(site)].function_start;
    return symbol;
}

static struct index_symbol symbol_at(struct module *module, uint64_t vaddr)
{
    return site_symbol(&(struct site){.rule.is_exact = true, .module = module, .vaddr = vaddr});
}

/* ppc64 enters a function of its own module past the two instructions that set up the TOC. */
static bool is_entry(const struct stack_maker *maker, uint64_t target, uint64_t function)
{
    return function && (target == function ||
                        (maker->user.native.arch->machine == EM_PPC64 && target == function + 8));
}

static bool leads_to(const struct stack_maker *maker, struct module *from, struct call call,
                     const struct site *callee, struct index_symbol function)
{
    if (call.kind != CALL_DIRECT)
        return false;
    if (from == callee->module)
        return is_entry(maker, call.target, function.vaddr);

    struct index_symbol stub = symbol_at(from, call.target);

    return stub.type == SYMBOL_PLT && function.name.size &&
           text_equal(text_take_field(&stub.name, '@'), function.name);
}

bool site_is_called_from(const struct stack_maker *maker, const struct site *callee,
                         const struct site *from)
{
    return from->module && leads_to(maker, from->module, site_call(from, maker->user.native),
                                    callee, function_of(maker, callee));
}

static struct calls find_calls(const struct stack_maker *maker, struct module *module,
                               uint64_t start, size_t size, const struct site *callee)
{
    struct frame_target target = maker->user.native;
    struct index_symbol function = function_of(maker, callee);
    struct span code = module_code_from(module, start);
    bool is_x86 = target.arch->unwind->link == NO_REGISTER;
    struct calls calls = {1};

    for (uint32_t end = is_x86 ? 5 : 2; end <= MIN_OF(size, code.size); end += is_x86 ? 1 : 2) {
        size_t length = MIN_OF(end, LONGEST_CALL);

        if (is_x86 && code.data[end - 5] != 0xe8)
            continue;

        struct call call = call_before(target.arch->machine, target.big_endian,
                                       span_part(code, end - length, length), start + end);

        if (leads_to(maker, module, call, callee, function))
            calls = (struct calls){calls.count + 1, end};
    }
    return calls;
}

uint64_t find_recent_call(const struct stack_maker *maker, const struct site *callee,
                          const struct site *from)
{
    uint64_t function = function_of(maker, from).vaddr;

    if (!from->module || !function || function > from->vaddr || !maker->user.native.arch->unwind)
        return 0;

    size_t size = MIN_OF(from->vaddr - function, RECENT_BYTES);
    struct calls calls = find_calls(maker, from->module, from->vaddr - size, size, callee);

    return calls.count > 1 ? from->address - size + calls.last : 0;
}

/* A function is searched once for each callee, however many places in that are sampled. */
static struct calls calls_in(struct stack_maker *maker, struct module *module,
                             struct index_symbol function, const struct site *callee)
{
    uint64_t parts[] = {(uintptr_t)module, function.vaddr, (uintptr_t)callee->module,
                        function_of(maker, callee).vaddr};
    uint64_t key = hash64(parts, sizeof parts, 0);
    uint64_t known = number_map_get(&maker->calls, key);
    struct calls calls;

    if (!known) {
        calls = find_calls(maker, module, function.vaddr, MIN_OF(function.size, LARGEST_SEARCHED),
                           callee);
        memcpy(&known, &calls, sizeof known);
        number_map_put(&maker->calls, key, known);
    }

    memcpy(&calls, &known, sizeof calls);
    return calls;
}

/* Mending */

static struct mending study(struct stack_maker *maker, struct space *space,
                            const struct site *inner, const struct site *outer, bool is_probe)
{
    const struct unwind_abi *abi = maker->user.native.arch->unwind;
    struct call call = site_call(outer, maker->user.native);
    int64_t distance = (int64_t)(call.target - outer->vaddr);

    if (call.kind != CALL_DIRECT || distance < INT32_MIN / 2 || distance > INT32_MAX / 2)
        return (struct mending){0, MEND_GAP};

    struct index_symbol lost = symbol_at(outer->module, call.target);
    struct calls calls = {1};

    if (lost.name.data && lost.vaddr == call.target)
        calls = calls_in(maker, outer->module, lost, inner);

    /* At a uprobe on a function's entry, newer kernels add the return address themselves. */
    if (site_is_called_from(maker, inner, outer) && (is_probe || calls.count == 1))
        return (struct mending){0, MEND_NOTHING};
    if (lost.type == SYMBOL_PLT || (lost.name.data && lost.vaddr != call.target))
        return (struct mending){0, MEND_GAP};

    int32_t to_call = (int32_t)(distance + calls.last);

    if (calls.count == 1 ||
        site_lacks_frame(
            user_code_find(&maker->user, space, outer->address + (uint64_t)to_call, false), abi))
        return (struct mending){(int32_t)distance, MEND_FUNCTION_AND_GAP};
    return calls.count == 2 ? (struct mending){to_call, MEND_CALL}
                            : (struct mending){(int32_t)distance, MEND_FUNCTION};
}

bool add_lost_caller(struct stack_maker *maker, struct space *space, const struct site *inner,
                     const struct site *outer, struct sample *sample)
{
    uint64_t key = (uint64_t)inner->tag << 32 | outer->tag;
    uint64_t known = number_map_get(&maker->mended, key);
    struct mending mending;

    if (!known) {
        mending =
            study(maker, space, inner, outer, maker->header->events.items[sample->event].is_probe);
        memcpy(&known, &mending, sizeof known);
        number_map_put(&maker->mended, key, known);
    }

    memcpy(&mending, &known, sizeof mending);
    if (mending.kind == MEND_GAP || mending.kind == MEND_FUNCTION_AND_GAP)
        sample->gap = FAULT_LOST_CALLER;
    if (mending.kind < MEND_CALL)
        return mending.kind == MEND_GAP;

    const struct site *site =
        user_code_find(&maker->user, space, outer->address + (uint64_t)mending.distance,
                       mending.kind != MEND_CALL);

    frames_add(maker->frames, site->address,
               mending.kind == MEND_CALL
                   ? site_location(site)
                   : locations_whole_function(maker->user.locations, site_location(site)),
               METHOD_CALL);
    maker->frames->items[maker->frames->count - 1].follows_gap =
        mending.kind == MEND_FUNCTION_AND_GAP;
    return false;
}
