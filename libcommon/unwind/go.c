/*
 * Go's stack switches. A thread (an "m") runs its scheduler and C code on a system stack, that of
 * its "g0", and each goroutine (a "g") on a stack of its own. They are crossed as the runtime's own
 * traceback does, by the few fields that have not moved since Go 1.5.
 */
#include "unwind/step.h"

/* In words. */
enum { G_STACK_LOW, G_STACK_HIGH, G_THREAD = 6, G_SAVED_SP, G_SAVED_PC, G_SAVED_SELF };
enum {
    M_SYSTEM_GOROUTINE,
    M_MORESTACK_CALLER_PC = 2,
    M_FIRST_TO_SEARCH = 8,
    M_LAST_TO_SEARCH = 64
};

/* How far up asmcgocall's frame on the system stack its two notes may be. */
#define MOST_NOTE_WORDS 8

struct go_thread {
    uint64_t m, system, user; /* `user` is 0 when it runs no goroutine */
};

/* 0 when it cannot be read. */
static uint64_t field(struct walk *walk, uint64_t address, size_t word)
{
    uint64_t value;

    return address && walk_read(walk, address + word * walk->register_size, walk->register_size,
                                &value)
               ? value
               : 0;
}

static bool is_on_stack_of(struct walk *walk, uint64_t g, uint64_t sp)
{
    return field(walk, g, G_STACK_LOW) <= sp && sp < field(walk, g, G_STACK_HIGH);
}

/* m.curg moves between releases. It is the first other g that belongs to the m and has ever run. */
static bool find_thread(struct walk *walk, struct go_thread *thread)
{
    uint64_t g;

    if (walk->has_forgotten)
        return walk_fail(walk, WALK_NO_REGISTER, 0);
    if (!walk_register(walk, walk->abi->go_register, &g))
        return walk_fail(walk, WALK_STACK_SWITCH, 0);

    *thread = (struct go_thread){field(walk, g, G_THREAD)};
    thread->system = field(walk, thread->m, M_SYSTEM_GOROUTINE);
    if (!thread->m || field(walk, thread->system, G_THREAD) != thread->m)
        return walk_fail(walk, WALK_STACK_SWITCH, 0);

    for (size_t word = M_FIRST_TO_SEARCH; !thread->user && word < M_LAST_TO_SEARCH; word++) {
        g = field(walk, thread->m, word);
        if (g != thread->system && field(walk, g, G_THREAD) == thread->m &&
            field(walk, g, G_SAVED_SELF) == g)
            thread->user = g;
    }
    return true;
}

/* It notes the g, and beside that how deep its stack was, which outlasts calls back into Go. */
static uint64_t sp_before_call_to_c(struct walk *walk, uint64_t g, uint64_t sp)
{
    for (size_t word = 0; word < MOST_NOTE_WORDS; word++) {
        if (field(walk, sp, word) != g)
            continue;

        for (size_t beside = word ? word - 1 : 1; beside <= word + 1; beside += 2) {
            uint64_t found = field(walk, g, G_STACK_HIGH) - field(walk, sp, beside);

            if (is_on_stack_of(walk, g, found))
                return found;
        }
    }
    return 0;
}

/* cgocallback notes where it left the system stack in g0, and there, the note that it replaced. */
static uint64_t sp_before_call_from_c(struct walk *walk, const struct go_thread *thread)
{
    uint64_t sp = walk->go_system_sp ? walk->go_system_sp : field(walk, thread->system, G_SAVED_SP);

    walk->go_system_sp = walk->abi->link == NO_REGISTER ? field(walk, sp, 0) : 1;
    return is_on_stack_of(walk, thread->system, sp) ? sp : 0;
}

/*
 * A panic takes that note back, and then overwrites the frames of C. The goroutine's own stack
 * still leads on, through a frame that stands for the switch, to the call into C.
 */
static bool step_to_c(struct walk *walk, const struct frame_row *row,
                      const struct go_thread *thread, struct caller *caller)
{
    uint64_t *sp = &walk->registers.values[walk->abi->sp];
    uint64_t user_sp = *sp;

    *sp = sp_before_call_from_c(walk, thread);
    if (*sp && step_by_row(walk, row, caller) &&
        walk_site(walk, caller->registers.values[REGISTER_PC], false)->rule.kind != SITE_NOT_CODE) {
        register_set(&caller->registers, walk->abi->go_register, thread->system);
        return true;
    }

    *sp = user_sp;
    if (!step_by_row(walk, row, caller))
        return false;

    caller->is_exact = true;
    return true;
}

/* morestack never returns: the goroutine starts again in the prologue that called it. */
static bool resume_goroutine(struct walk *walk, const struct go_thread *thread,
                             struct caller *caller)
{
    *caller = (struct caller){.method = METHOD_GO};
    register_set(&caller->registers, walk->abi->go_register, thread->user);
    register_set(&caller->registers, walk->abi->sp, field(walk, thread->user, G_SAVED_SP));
    register_set(&caller->registers, REGISTER_PC, field(walk, thread->user, G_SAVED_PC));

    if (walk->abi->link != NO_REGISTER)
        register_set(&caller->registers, walk->abi->link,
                     field(walk, thread->m, M_MORESTACK_CALLER_PC));
    return caller->registers.values[REGISTER_PC] || walk_fail(walk, WALK_STACK_SWITCH, 0);
}

static bool switch_stacks(struct walk *walk, const struct frame_row *row, struct caller *caller)
{
    struct go_thread thread;
    uint64_t sp;

    if (!find_thread(walk, &thread) || !walk_register(walk, walk->abi->sp, &sp))
        return false;

    bool is_on_user_stack = thread.user && is_on_stack_of(walk, thread.user, sp);

    if (row->go_role == GO_CALL_FROM_C && is_on_user_stack)
        return step_to_c(walk, row, &thread, caller);

    if (row->go_role == GO_CALL_FROM_C || is_on_user_stack) {
        /* It has yet to switch, or has switched back. */
    } else if (row->go_role == GO_CALL_TO_C) {
        sp = thread.user ? sp_before_call_to_c(walk, thread.user, sp) : 0;
    } else if (row->go_role == GO_MORESTACK) {
        /* With no goroutine, it has been preempted, and the scheduler's stack starts here. */
        return thread.user ? resume_goroutine(walk, &thread, caller)
                           : walk_fail(walk, WALK_COMPLETE, 0);
    } else if (thread.user && is_on_stack_of(walk, thread.system, sp)) {
        sp = field(walk, thread.user, G_SAVED_SP);
    }

    if (sp == 0)
        return walk_fail(walk, WALK_STACK_SWITCH, 0);

    walk->registers.values[walk->abi->sp] = sp;
    if (!step_by_row(walk, row, caller))
        return false;

    register_set(&caller->registers, walk->abi->go_register, thread.system);
    return true;
}

/* To inject a call, the runtime saves the link register on the stack, and puts the pc there. */
static bool step_to_interrupted(struct walk *walk, const struct frame_row *row,
                                struct caller *caller)
{
    const struct unwind_abi *abi = walk->abi;
    uint64_t *sp = &caller->registers.values[abi->sp];

    if (!step_by_row(walk, row, caller))
        return false;

    caller->is_exact = true;
    if (abi->link != NO_REGISTER) {
        register_set(&caller->registers, abi->link, field(walk, *sp, 0));
        *sp += abi->go_link_room;
    }
    return true;
}

static bool step_from_sp(struct walk *walk, const struct frame_row *row, uint64_t sp,
                         struct caller *caller)
{
    uint64_t *own_sp = &walk->registers.values[walk->abi->sp];
    uint64_t before = *own_sp;

    *own_sp = sp;
    if (step_by_row(walk, row, caller) &&
        walk_was_called_from(walk, walk_site(walk, caller->registers.values[REGISTER_PC], false)))
        return true;

    *own_sp = before;
    return false;
}

/*
 * To call the vDSO, a function moves sp to the system stack, and leaves the frame pointer in its
 * own frame. It may also have yet to move, or have moved back. Only its caller's call can tell.
 */
static bool step_after_writing_sp(struct walk *walk, const struct frame_row *row,
                                  struct caller *caller)
{
    const struct unwind_abi *abi = walk->abi;
    bool is_pushed = abi->link == NO_REGISTER;
    uint64_t word = walk->register_size;
    uint64_t sp;
    uint64_t fp;

    /* With no frame, the link register may outlast a switch of stacks. */
    if (!is_pushed && row->cfa.offset == abi->cfa_above_sp)
        return walk_fail(walk, WALK_STACK_SWITCH, 0);
    if (walk_register(walk, abi->sp, &sp) && step_from_sp(walk, row, sp, caller))
        return true;

    /* On x86 the frame pointer leads to the top of the frame, and on AArch64 to just below it. */
    return (walk_register(walk, abi->fp, &fp) &&
            step_from_sp(walk, row,
                         is_pushed ? fp + 2 * word - (uint64_t)row->cfa.offset : fp + word,
                         caller)) ||
           walk_fail(walk, WALK_STACK_SWITCH, 0);
}

bool step_in_go_runtime(struct walk *walk, const struct frame_row *row, struct caller *caller)
{
    if (row->go_role == GO_INJECTED)
        return step_to_interrupted(walk, row, caller);
    if (row->go_role == GO_WRITES_SP)
        return step_after_writing_sp(walk, row, caller);
    return switch_stacks(walk, row, caller);
}
