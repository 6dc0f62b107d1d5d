/* The registers and the copy of a stack that perf record --call-graph dwarf puts in each sample. */
#pragma once

#include "profile/stack_maker.h"

/* All of it is borrowed. Its space must not change until it has been walked. */
struct copied_stack {
    struct space *space;
    struct frame_target target;
    struct memory_window memory;
    struct span registers;
    const struct register_words *words; /* the layout of those */
    bool is_only_counted;               /* so all but its first frames need only their locations */
};

/* Leaves the value alone when the sample lacks that register. */
static inline bool copied_stack_register(const struct copied_stack *copy, unsigned number,
                                         uint64_t *value)
{
    return register_words_get(copy->words, cursor_over(copy->registers, copy->target.big_endian),
                              number, value);
}

/* Why a walk that needs this address, which is not in the copy, is cut. */
static inline enum stack_fault copied_stack_lack(const struct copied_stack *copy, uint64_t address)
{
    return !copy->memory.bytes.size       ? FAULT_NOT_COPIED
           : address < copy->memory.start ? FAULT_DAMAGED
                                          : FAULT_COPY_TOO_SMALL;
}

/* Adds its frames beyond `from`, and says in the sample how they end. */
void copied_stack_walk(struct stack_maker *maker, const struct copied_stack *copy,
                       struct walk_point from, struct sample *sample);

/* Where calls use a link register, only its symbol shows that a thread has no frames yet. */
bool copied_stack_may_be_newborn(struct stack_maker *maker, const struct copied_stack *copy);
