/*
 * The walker: from a space and a thread's registers to its frames, innermost first. It never gives
 * a frame that it has reason to doubt, and says why it stopped. It allocates nothing itself.
 */
#pragma once

#include "unwind/site.h"

/* Stacks that a walk may cross to a lower one: signal stacks, coroutines, Go's. */
#define MOST_STACKS 64

/* How a frame was reached. The first four are those of enum rule_source. */
enum frame_method {
    METHOD_EH_FRAME,
    METHOD_DEBUG_FRAME,
    METHOD_EXIDX,
    METHOD_GO,
    METHOD_REGISTERS,
    METHOD_SIGNAL,
    METHOD_FRAME_POINTER,
    METHOD_CALL,     /* the callee had made no frame yet */
    METHOD_RECORDED, /* by the kernel, for a profile */
    METHOD_ORC,
};

const char *frame_method_name(enum frame_method method);

enum walk_end {
    WALK_GOES_ON,
    WALK_COMPLETE,
    WALK_NO_REGISTER,
    WALK_NO_MEMORY,
    WALK_NO_FILE,
    WALK_NO_RULE,
    WALK_BAD_RULE,
    WALK_NOT_CODE,
    WALK_NO_CALL,
    WALK_ZERO,
    WALK_LOOP,
    WALK_STACK_SWITCH,
    WALK_TOO_DEEP,
};

/* Memory that can be read without asking the space. */
struct memory_window {
    uint64_t start;
    struct span bytes;
};

/* All of it is borrowed for the walk. */
struct walk_start {
    struct site_cache *cache;
    struct space *space;
    struct frame_target target; /* its architecture must have an unwind_abi */
    const struct registers *registers;
    struct memory_window stack; /* optional: a profile's copy */
    bool reads_only_copy;       /* the space's memory has changed since */

    /*
     * For a thread other than the space's own. The walk then uses only its cache, its window and
     * module_try_find_row(). Where that is not enough, it ends early, with any cause.
     */
    bool is_short_only;
};

struct walk {
    /* The frame, after walk_next() has succeeded. The site lasts until the next call. */
    struct site *site;
    enum frame_method method;
    bool has_gap; /* a frame may be missing between this one and the last */

    enum walk_end end;
    uint64_t end_address; /* what could not be read, or was no return address */

    /* The rest is for the files of this folder. */
    struct walk_start start;
    const struct unwind_abi *abi;
    struct site current;
    struct registers registers;
    struct memory_window window;
    uint64_t generation, address_mask, code_mask;
    size_t register_size, depth;
    enum code_mode mode; /* of the current frame */

    /*
     * Short steps forget the other registers. A walk that needs one starts again, thoroughly. A
     * caller that wants them all sets `is_thorough` after walk_init().
     */
    bool is_thorough, has_forgotten;

    /* The ranges of sp that it has left behind, the one that it is in, and the next above. */
    struct {
        uint64_t low, high;
    } stacks[MOST_STACKS];
    size_t stack_count;
    uint64_t stack_low, last_sp, ceiling;

    uint64_t go_system_sp; /* where the next call from C into Go left the system stack, or 0 */
};

void walk_init(struct walk *walk, const struct walk_start *start);

/* Moves to the first frame, and then to each caller. False at the end. */
bool walk_next(struct walk *walk);

/*
 * The same for many frames, at a third of the cost, for a caller that needs only their sites' tags.
 * It stops before any step that is not plain, or any site that has no tag. Returns how many.
 * `next` is another copy of the stack, or empty. Each address that it reads is prefetched there.
 */
size_t walk_next_tags(struct walk *walk, uint32_t *tags, size_t room, struct memory_window next);

/* False when the call before the current frame surely led to another function than the callee. */
bool walk_call_may_lead_to(const struct walk *walk, const struct site *callee);

/* After an end other than WALK_COMPLETE: where it stopped, and what would let it go on. */
void walk_explain(struct walk *walk, struct error *error);

/* The same for a site whose file is missing, which the walk may have passed by frame pointers. */
void walk_explain_no_file(const struct walk *walk, const struct site *site, struct error *error);
