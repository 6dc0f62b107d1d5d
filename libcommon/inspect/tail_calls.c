#include "inspect/tail_calls.h"

#include <stdlib.h>

#include "base/hash.h"

/* A search that meets more gives up. */
#define MOST_FUNCTIONS 128
#define MOST_JUMPS 4096

struct known_chain {
    uint64_t caller, callee;
    struct tail_chain chain;
};

struct function {
    struct code_address code;
    uint64_t number; /* tells it from the others of its module */
    bool is_being_visited, is_in_cycle, reaches_callee;

    /* Where it reaches the callee: the jump that it takes. */
    const struct function *next;
    uint64_t site; /* or 0, for one of several */
};

/* A depth-first search of the graph of tail calls. The callee is the first function. */
struct chain_search {
    struct call_targets *targets;
    bool proves_entry;
    size_t jump_count, function_count;
    struct function functions[MOST_FUNCTIONS];
};

void tail_call_finder_deinit(struct tail_call_finder *finder)
{
    for (size_t i = 0; i < finder->chains.count; i++)
        free(finder->chains.items[i].chain.items);
    free(finder->chains.items);
    number_map_deinit(&finder->by_addresses);
    call_targets_deinit(&finder->targets);
}

static void free_calls(struct function_tail_calls *calls)
{
    free(calls->items);
}

/* DWARF knows a function's cold part to be of it. Without DWARF, the symbol must do. */
static bool identify(struct function *function, struct function_tail_calls *calls)
{
    const struct code_address *code = &function->code;
    uint64_t vaddr = lookup_byte(code->vaddr, code->is_return_address);
    struct index_symbol symbol;
    struct error ignored;

    if (!code->module || !module_tail_calls_at(code->module, vaddr, calls, &ignored))
        return false;

    function->number = (uint64_t)calls->unit << 32 | calls->function;
    if (calls->function)
        return true;
    if (!module_symbol_at(code->module, vaddr, &symbol, &ignored) || !symbol.name.data)
        return false;

    function->number = ~symbol.vaddr;
    return true;
}

static struct function *visit(struct chain_search *search, uint64_t address);

/*
 * Entry values would be lost in every function that ends with a call to a library. For them, a jump
 * from the callee's object to a function that it does not define is taken not to come back.
 */
static bool leaves_for_good(const struct chain_search *search, const struct function *from,
                            struct text name)
{
    struct index_symbol symbol;
    struct error ignored;

    return search->proves_entry && from->code.module == search->functions->code.module &&
           module_symbol_named(from->code.module, name, 0, &symbol, &ignored) && !symbol.name.data;
}

static enum call_target find_target(struct chain_search *search, const struct function *from,
                                    const struct tail_call *call, uint64_t *address)
{
    if (call->target)
        return address_beside(search->targets->space, &from->code, call->target, address)
                   ? TARGET_FOUND
                   : TARGET_UNKNOWN;
    if (!call->target_name.data)
        return TARGET_UNKNOWN;
    if (leaves_for_good(search, from, call->target_name))
        return TARGET_NEVER_CALLED;
    return call_target_named(search->targets, &from->code, call->target_name,
                             &search->functions->code, address);
}

/* False when the chain is not certain. */
static bool follow_jumps(struct chain_search *search, struct function *function,
                         const struct function_tail_calls *calls)
{
    function->is_being_visited = true;

    for (size_t i = 0; i < calls->count; i++) {
        uint64_t address;
        enum call_target target = find_target(search, function, &calls->items[i], &address);

        if (target == TARGET_NEVER_CALLED)
            continue;

        struct function *next = target == TARGET_FOUND ? visit(search, address) : NULL;

        if (!next || ++search->jump_count > MOST_JUMPS)
            return false;

        next->is_in_cycle |= next->is_being_visited;
        if (!next->reaches_callee)
            continue;
        if (function->next && function->next != next)
            return false;

        function->site = function->next ? 0 : calls->items[i].vaddr;
        function->next = next;
        function->reaches_callee = true;
    }

    function->is_being_visited = false;
    return calls->function && !(function->reaches_callee && function->is_in_cycle);
}

static struct function *visit(struct chain_search *search, uint64_t address)
{
    CLEANUP(free_calls) struct function_tail_calls calls = {0};
    struct function found = {0};
    struct error ignored;

    if (!space_resolve(search->targets->space, address, false, &found.code, &ignored) ||
        !identify(&found, &calls))
        return NULL;

    for (size_t i = 0; i < search->function_count; i++) {
        struct function *known = &search->functions[i];

        if (known->code.object == found.code.object && known->number == found.number)
            return known;
    }

    if (search->function_count == MOST_FUNCTIONS)
        return NULL;

    struct function *function = &search->functions[search->function_count++];

    *function = found;
    return follow_jumps(search, function, &calls) ? function : NULL;
}

static struct tail_chain chain_from(const struct chain_search *search, const struct function *first)
{
    struct tail_chain chain = {0};

    for (const struct function *at = first; at != search->functions; at = at->next)
        chain.count++;
    if (chain.count == 0)
        return chain;

    chain.items = must_calloc(chain.count, sizeof *chain.items);
    for (size_t i = chain.count; i-- > 0; first = first->next) {
        struct tail_frame *frame = &chain.items[i];

        frame->code = first->code;
        frame->code.has_vaddr = frame->code.has_offset = false;
        frame->has_site = first->site != 0;
        if (frame->has_site) {
            frame->code.address += first->site - first->code.vaddr;
            frame->code.vaddr = first->site;
        }
    }
    return chain;
}

static bool find_chain(struct tail_call_finder *finder, uint64_t target,
                       const struct code_address *callee, bool proves_entry,
                       struct tail_chain *chain)
{
    AUTO_FREE struct chain_search *search = must_alloc(sizeof *search);
    CLEANUP(free_calls) struct function_tail_calls calls = {0};

    search->targets = &finder->targets;
    search->proves_entry = proves_entry;
    search->jump_count = 0;
    search->function_count = 1;
    search->functions[0] = (struct function){*callee, .reaches_callee = true};

    /* A function that can come back to itself may have been entered again, with other values. */
    if (!identify(search->functions, &calls) ||
        (proves_entry && !follow_jumps(search, search->functions, &calls)))
        return false;

    const struct function *first = visit(search, target);

    if (!first || !first->reaches_callee)
        return false;

    *chain = chain_from(search, first);
    return true;
}

bool tail_calls_prove_entry(struct tail_call_finder *finder, uint64_t target,
                            const struct code_address *callee, struct tail_chain *chain)
{
    return find_chain(finder, target, callee, true, chain);
}

static bool starts_callee(uint64_t target, const struct code_address *callee)
{
    struct index_symbol symbol;
    struct error ignored;

    return module_symbol_at(callee->module, lookup_byte(callee->vaddr, callee->is_return_address),
                            &symbol, &ignored) &&
           symbol.name.data && callee->address - callee->vaddr + symbol.vaddr == target;
}

struct tail_chain tail_calls_of(struct tail_call_finder *finder, const struct stack *stack,
                                size_t depth)
{
    const struct code_address *caller = &stack->frames.items[depth].code;

    if (depth == 0 || !caller->is_return_address || !caller->module ||
        stack->frames.items[depth].has_gap)
        return (struct tail_chain){0};

    const struct code_address *callee = &stack->frames.items[depth - 1].code;
    uint64_t hash = hash64(&caller->address, sizeof caller->address, callee->address);
    uint64_t position = number_map_get(&finder->by_addresses, hash);
    struct known_chain *known = position ? &finder->chains.items[position - 1] : NULL;
    uint64_t target;

    if (known && known->caller == caller->address && known->callee == callee->address)
        return known->chain;

    known = ARRAY_PUSH(&finder->chains);
    *known = (struct known_chain){caller->address, callee->address};
    number_map_put(&finder->by_addresses, hash, finder->chains.count);

    if (callee->module &&
        call_target_before(&finder->targets, caller, callee, &target) == TARGET_FOUND &&
        !starts_callee(target, callee))
        find_chain(finder, target, callee, false, &known->chain);
    return known->chain;
}
