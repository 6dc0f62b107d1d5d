/* What the files that make a sample's stack share. */
#pragma once

#include "profile/kernel_code.h"
#include "profile/perf_fields.h"
#include "profile/sample.h"
#include "profile/user_code.h"

struct frame_list {
    struct sample_frame *items;
    size_t count, capacity;
};

/* Set the first three, which are borrowed, and zero the rest. */
struct stack_maker {
    const struct perf_header *header;
    struct kernel_code *kernel;
    struct user_code user; /* the rest of it is filled in at the first sample */

    struct frame_list *frames;       /* of the stack that is being made */
    struct number_map mended, calls; /* for lost_caller.c */

    /* The layouts of the samples' registers. None moves, since other threads read them. */
    struct {
        struct register_words **items;
        size_t count, capacity;
    } words;
    struct number_map words_by_mask; /* positions plus one */
};

static inline void frames_add(struct frame_list *frames, uint64_t address, uint32_t location,
                              enum frame_method method)
{
    *ARRAY_PUSH(frames) = (struct sample_frame){address, location, (uint8_t)method};
}

static inline void frames_add_site(struct frame_list *frames, const struct site *site,
                                   enum frame_method method)
{
    frames_add(frames, site->address, site_location(site), method);
}

/* user_chain.c. Each of these adds the process's frames, and says in the sample how they end. */

/* `words` start at the pc. `link` is the link register, or 0. */
void add_user_chain(struct stack_maker *maker, struct space *space, struct cursor words,
                    uint64_t link, struct sample *sample);

/* From the calls that the processor kept in its last branch records (LBR). `pc` may be 0. */
void add_branch_stack(struct stack_maker *maker, struct space *space, uint64_t pc,
                      struct span branches, struct sample *sample);

/* lost_caller.c */

/* True when the code is known not to have put its own frame on the chain of frame pointers. */
bool site_lacks_frame(const struct site *site, const struct unwind_abi *abi);

/*
 * The chain has `outer` after `inner`, which lacks a frame. Adds what must lie between them. Its
 * result says whether a frame may be missing before `outer`.
 */
bool add_lost_caller(struct stack_maker *maker, struct space *space, const struct site *inner,
                     const struct site *outer, struct sample *sample);

/* True when the call that returns to `from` went straight to the function that holds `callee`. */
bool site_is_called_from(const struct stack_maker *maker, const struct site *callee,
                         const struct site *from);

/* The return address of a call of that function at or shortly before `from`, or 0. */
uint64_t find_recent_call(const struct stack_maker *maker, const struct site *callee,
                          const struct site *from);

/* precise_address.c */

/* Makes `precise` the innermost frame of a stack that was taken a few instructions later. */
void start_at_precise_address(struct stack_maker *maker, struct space *space,
                              struct sample_frame precise, struct sample *sample);
