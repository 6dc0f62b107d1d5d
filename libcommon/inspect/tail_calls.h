/*
 * The functions that a call passed through by tail calls, and that left no frame. The call's own
 * target is read from the code, and each function's jumps from the index, which has them from
 * DWARF's call sites. A chain is given only when it is the one way to the next frame.
 */
#pragma once

#include "inspect/call_target.h"
#include "unwind/stacks.h"

struct tail_frame {
    struct code_address code; /* the jump; or without `has_site`, the function's entry */
    bool has_site;            /* false when the function has several jumps to the next */
};

/* All zero is an empty one. */
struct tail_chain {
    struct tail_frame *items; /* the innermost first */
    size_t count;
};

/* Set `targets.space`, and zero the rest. */
struct tail_call_finder {
    struct call_targets targets;
    struct number_map by_addresses; /* from a hash of two frames' addresses, positions plus one */
    struct {
        struct known_chain *items;
        size_t count, capacity;
    } chains;
};

void tail_call_finder_deinit(struct tail_call_finder *finder);

/* Between the frame at `depth` and the one that it called. The finder owns the items. */
struct tail_chain tail_calls_of(struct tail_call_finder *finder, const struct stack *stack,
                                size_t depth);

/*
 * For entry values. True when a call to `target` can have entered the callee's function in just one
 * way, and only once. The chain is empty when it did so directly. The caller frees the items.
 */
bool tail_calls_prove_entry(struct tail_call_finder *finder, uint64_t target,
                            const struct code_address *callee, struct tail_chain *chain);
