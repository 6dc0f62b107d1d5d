/* The walk of one kernel stack, and the ways from a frame to its caller. For this folder alone. */
#pragma once

#include "arch/call_site.h"
#include "arch/x86_frame.h"
#include "dump/orc.h"
#include "dump/tasks.h"
#include "kernel/entry_points.h"
#include "unwind/stacks.h"

/* What lies at an address. */
struct kernel_site {
    struct code_address code;
    bool is_code;
    struct text name; /* of its symbol */
    uint64_t function_start;
    enum entry_point entry;

    bool has_sought_rule;
    enum orc_search search;
    struct orc_rule rule;

    bool has_studied_prologue;
    struct x86_frame prologue;
};

struct kernel_frame_state {
    struct registers registers;
    enum frame_method method;
    bool is_exact; /* it was interrupted, or has not started, and made no call */
    bool has_gap;
};

struct kernel_walk {
    struct dump *dump;
    const struct unwind_abi *abi;
    bool has_symbols;
    struct orc_reader orc;
    struct error no_orc; /* why there is no `orc.format`, if that is a fault */

    /* arm64. */
    uint64_t regs_record; /* the offset of the frame record in struct pt_regs, or NO_MEMBER */
    bool has_record_types;
    uint64_t signature_bits;

    uint64_t probe_trampoline, graph_trampoline; /* or 0 */
    uint64_t frames_left;                        /* for all the tasks */

    /* Thousands of tasks sleep in the same few places. */
    struct {
        struct kernel_site *items;
        size_t count, capacity;
    } sites;
    struct number_map by_address[2]; /* by `is_exact`; positions plus one */

    /* The task at hand, and why its walk stopped. */
    const struct task *task;
    struct error stop;
};

enum kernel_step { STEP_FAILED, STEP_TO_CALLER, STEP_AT_END };

/* It lasts until the next call. */
struct kernel_site *kernel_site_at(struct kernel_walk *walk, uint64_t address, bool is_exact);

/* These set `stop` when they fail. */
bool kernel_walk_read(struct kernel_walk *walk, uint64_t address, void *bytes, size_t size);
bool kernel_walk_read_word(struct kernel_walk *walk, uint64_t address, uint64_t *value);

/* The call instruction that returns to this address, if it is in code. */
struct call kernel_call_before(struct kernel_walk *walk, uint64_t address);

/*
 * A tracer that waits for a function to return puts its own address in place of the caller's. This
 * gives the caller's back. `key` is how the kernel knows the frame: by the slot, or on arm64 by the
 * caller's frame pointer.
 */
uint64_t untraced_return_address(struct kernel_walk *walk, uint64_t address, uint64_t key);

enum kernel_step step_x86_64(struct kernel_walk *walk, const struct kernel_frame_state *frame,
                             struct kernel_frame_state *caller);
enum kernel_step step_arm64(struct kernel_walk *walk, const struct kernel_frame_state *frame,
                            struct kernel_frame_state *caller);

/* As stacks_read(), for the space of a dump's kernel. */
bool dump_read_stacks(void *kernel, struct stack_list *stacks, const struct stop_request *request,
                      size_t most_frames, struct error *error);
