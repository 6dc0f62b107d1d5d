/*
 * With a precise event, the processor notes the very instruction that caused the sample. But the
 * stack is taken when the interrupt arrives, by which time it may have returned, or made a call.
 */
#include "profile/stack_maker.h"

static bool is_in_kernel(const struct stack_maker *maker, struct sample_frame frame)
{
    return locations_file_of(maker->user.locations, frame.location)->kind == CODE_KERNEL;
}

/* Puts the frame in the place of the first `count`, which may be none. */
static void replace_start(struct frame_list *frames, size_t count, struct sample_frame frame)
{
    size_t kept = frames->count - count;

    frames->items = array_reserve(frames->items, &frames->capacity, kept + 1, sizeof frame);
    memmove(frames->items + 1, frames->items + count, kept * sizeof frame);
    frames->items[0] = frame;
    frames->count = kept + 1;
}

/* If the function at this depth has just called the precise one, it becomes the innermost. */
static bool go_back_to_call(struct stack_maker *maker, struct space *space,
                            struct sample_frame precise, size_t depth)
{
    struct sample_frame frame = maker->frames->items[depth];

    if (is_in_kernel(maker, precise) || is_in_kernel(maker, frame))
        return false;

    struct site callee = *user_code_find(&maker->user, space, precise.address, true);
    struct site from = *user_code_find(&maker->user, space, frame.address, false);
    uint64_t address = find_recent_call(maker, &callee, &from);

    if (!address && depth == 0 && from.rule.call == CALL_INDIRECT)
        address = from.address;
    if (!address)
        return false;

    uint32_t location = site_location(user_code_find(&maker->user, space, address, false));

    replace_start(maker->frames, depth + 1, (struct sample_frame){address, location, METHOD_CALL});
    return true;
}

void start_at_precise_address(struct stack_maker *maker, struct space *space,
                              struct sample_frame precise, struct sample *sample)
{
    struct frame_list *frames = maker->frames;
    size_t depths = MIN_OF(frames->count, 2);

    for (size_t depth = 0; depth < depths; depth++) {
        if (locations_share_function(maker->user.locations, precise.location,
                                     frames->items[depth].location)) {
            replace_start(frames, depth + 1, precise);
            return;
        }
    }

    if (!go_back_to_call(maker, space, precise, 0) &&
        !(depths > 1 && go_back_to_call(maker, space, precise, 1))) {
        frames->items[0].follows_gap = true;
        sample->gap = sample->gap ? sample->gap : FAULT_SKID;
    }
    replace_start(frames, 0, precise);
}
