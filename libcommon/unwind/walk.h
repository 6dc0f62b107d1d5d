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

/* A number of 1 to 8 bytes. False when it is not wholly in the window. */
static inline bool window_read(struct memory_window window, uint64_t address, size_t size,
                               bool big_endian, uint64_t *value)
{
    struct span bytes = span_from(window.bytes, address - window.start);
    size_t spare_bits = -8 * size & 63;
    uint64_t word = 0;

    /* With room for a whole word, the load needs no loop whatever the size is. */
    if (__builtin_expect(bytes.size >= sizeof word, 1))
        memcpy(&word, bytes.data, sizeof word);
    else if (bytes.data && bytes.size >= size)
        memcpy(&word, bytes.data, size);
    else
        return false;

    *value = big_endian ? be64toh(word) >> spare_bits : le64toh(word) & UINT64_MAX >> spare_bits;
    return true;
}

/* All of it is borrowed for the walk. */
struct walk_start {
    struct site_cache *cache;
    struct space *space;
    struct frame_target target; /* its architecture must have an unwind_abi */
    const struct registers *registers;
    struct memory_window stack; /* optional: a profile's copy */
    bool reads_only_copy;       /* the space's memory has changed since */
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

/* A frame that short steps have reached. `pc` is as it was stored. */
struct walk_point {
    size_t depth; /* from 1 */
    uint64_t pc, sp, fp;
};

/* For a caller that took the first steps itself: walk_next() then gives the frame after this. */
void walk_skip_to(struct walk *walk, struct walk_point point);

static inline size_t walk_register_size(struct frame_target target)
{
    size_t size = target.arch->unwind->register_size;

    return size ? size : target.is_64 ? 8 : 4;
}

static inline uint64_t walk_address_mask(struct frame_target target)
{
    return target.is_64 ? UINT64_MAX : UINT32_MAX;
}

/* The bits of a stored return address that are neither a signature nor a mode. */
uint64_t walk_code_mask(struct space *space, struct frame_target target, uint64_t sp);

/* False when the call before the current frame surely led to another function than the callee. */
bool walk_call_may_lead_to(const struct walk *walk, const struct site *callee);

/* After an end other than WALK_COMPLETE: where it stopped, and what would let it go on. */
void walk_explain(struct walk *walk, struct error *error);

/* The same for a site whose file is missing, which the walk may have passed by frame pointers. */
void walk_explain_no_file(const struct walk *walk, const struct site *site, struct error *error);
