/* Where a call or a jump really leads in a space: through PLT stubs and GOT slots, or by name. */
#pragma once

#include "elf/plt.h"
#include "space/symbolize.h"

/* Set `space`, which is borrowed, and zero the rest. */
struct call_targets {
    struct space *space;
    struct number_map plt_by_module; /* positions plus one */
    struct {
        struct plt *items;
        size_t count, capacity;
    } plts;
};

void call_targets_deinit(struct call_targets *targets);

enum call_target {
    TARGET_UNKNOWN,
    TARGET_FOUND,
    TARGET_NEVER_CALLED, /* lazy binding has not filled its slot */
};

/* The address of another vaddr of the same object. False for a section that is not loaded. */
bool address_beside(struct space *space, const struct code_address *code, uint64_t vaddr,
                    uint64_t *address);

/*
 * Each of these gives the address of a function, never of a stub. `callee` is a frame that the call
 * is known to have led to in the end.
 */

/* Decodes the call that returns to `caller`. */
enum call_target call_target_before(struct call_targets *targets, const struct code_address *caller,
                                    const struct code_address *callee, uint64_t *address);

/* For a function that code in `from` knows only by its name. */
enum call_target call_target_named(struct call_targets *targets, const struct code_address *from,
                                   struct text name, const struct code_address *callee,
                                   uint64_t *address);

/* For an address that may be a stub's. */
enum call_target call_target_at(struct call_targets *targets, const struct code_address *callee,
                                uint64_t *address);
