#include "profile/copied_stack.h"

/* A walk with the registers that it borrows. */
struct sample_walk {
    struct walk walk;
    struct registers registers;
};

static struct walk *start_walk(struct sample_walk *both, struct stack_maker *maker,
                               const struct copied_stack *copy)
{
    registers_read_words(&both->registers, copy->words,
                         cursor_over(copy->registers, copy->target.big_endian));
    walk_init(&both->walk, &(struct walk_start){maker->user.sites, copy->space, copy->target,
                                                &both->registers, copy->memory});
    return &both->walk;
}

static enum stack_fault fault_of(const struct walk *walk, const struct copied_stack *copy)
{
    switch (walk->end) {
    case WALK_COMPLETE:
        return FAULT_NONE;
    case WALK_NO_FILE:
        return FAULT_NO_FILE;
    case WALK_NO_RULE:
    case WALK_NO_REGISTER:
        return FAULT_NO_RULE;
    case WALK_NO_MEMORY:
        return copied_stack_lack(copy, walk->end_address);
    default:
        return FAULT_DAMAGED;
    }
}

void copied_stack_walk(struct stack_maker *maker, const struct copied_stack *copy,
                       struct walk_point from, struct sample *sample)
{
    struct sample_walk both;
    struct walk *walk = start_walk(&both, maker, copy);

    if (from.depth)
        walk_skip_to(walk, from);

    while (walk_next(walk)) {
        *ARRAY_PUSH(maker->frames) = (struct sample_frame){
            walk->site->address, site_location(walk->site), (uint8_t)walk->method, walk->has_gap};
        if (walk->has_gap)
            sample->gap = FAULT_UNPROVEN_CALLER;
    }
    sample_set_cut(sample, fault_of(walk, copy));
}

bool copied_stack_may_be_newborn(struct stack_maker *maker, const struct copied_stack *copy)
{
    struct sample_walk both;

    return copy->target.arch->unwind->link != NO_REGISTER &&
           walk_next(start_walk(&both, maker, copy)) && both.walk.current.rule.kind != SITE_SHORT;
}
