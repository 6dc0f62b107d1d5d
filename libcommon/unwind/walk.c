#include "unwind/walk.h"

#include "module/rules.h"
#include "unwind/step.h"

uint64_t walk_code_mask(struct space *space, struct frame_target target, uint64_t sp)
{
    const struct unwind_abi *abi = target.arch->unwind;
    uint64_t mask = walk_address_mask(target) & ~(uint64_t)abi->has_mode_bit;

    /* A signature lies above the bits that any address of the space may have. */
    if (abi->has_signed_addresses)
        mask &= UINT64_MAX >> __builtin_clzll((space_limit(space) - 1) | sp | 1);
    return mask;
}

void walk_init(struct walk *walk, const struct walk_start *start)
{
    const struct unwind_abi *abi = start->target.arch->unwind;

    walk->start = *start;
    walk->abi = abi;
    walk->registers = *start->registers;
    walk->window = start->stack;
    walk->generation = space_generation(start->space);
    walk->register_size = walk_register_size(start->target);
    walk->address_mask = walk_address_mask(start->target);
    walk->code_mask = walk_code_mask(start->space, start->target, walk->registers.values[abi->sp]);

    walk->site = NULL;
    walk->has_gap = false;
    walk->end = WALK_GOES_ON;
    walk->depth = walk->stack_count = 0;
    walk->is_thorough = walk->has_forgotten = false;
    walk->stack_low = walk->last_sp = walk->registers.values[abi->sp];
    walk->ceiling = UINT64_MAX;
    walk->go_system_sp = 0;
}

bool walk_read_slowly(struct walk *walk, uint64_t address, size_t size, uint64_t *value)
{
    const struct memory_window *stack = &walk->start.stack;
    struct span bytes = span_part(stack->bytes, address - stack->start, size);
    uint8_t copy[sizeof *value];

    if (!bytes.data && walk->start.reads_only_copy)
        return walk_fail(walk, WALK_NO_MEMORY, address);

    if (!bytes.data) {
        bytes = space_memory_from(walk->start.space, address);
        if (bytes.size)
            walk->window = (struct memory_window){address, bytes};
    }

    if (bytes.size < size) {
        if (!space_read(walk->start.space, address, copy, size))
            return walk_fail(walk, WALK_NO_MEMORY, address);
        bytes = (struct span){copy, size};
    }

    struct cursor cursor = cursor_over(bytes, walk->start.target.big_endian);

    *value = cursor_uint(&cursor, size);
    return true;
}

struct site *walk_site(struct walk *walk, uint64_t stored_address, bool is_exact)
{
    /* A pc is never signed, and a wild one is shown as it is. */
    uint64_t mask =
        is_exact && walk->abi->has_signed_addresses ? walk->address_mask : walk->code_mask;

    return site_find(walk->start.cache, walk->start.space, walk->generation, &walk->start.target,
                     stored_address & mask, is_exact);
}

/* Loops */

static void leave_stack(struct walk *walk, uint64_t sp)
{
    walk->stacks[walk->stack_count].low = walk->stack_low;
    walk->stacks[walk->stack_count++].high = walk->last_sp;
    walk->stack_low = sp;
}

/* For an sp that falls, or that rises into or past a range that the walk has been through. */
static bool change_stacks(struct walk *walk, uint64_t sp)
{
    if (sp <= walk->last_sp) {
        if (walk->stack_count == MOST_STACKS)
            return false;
        leave_stack(walk, sp);
    }

    walk->ceiling = UINT64_MAX;
    for (size_t i = 0; i < walk->stack_count; i++) {
        if (walk->stacks[i].low <= sp && sp <= walk->stacks[i].high)
            return false;
        if (walk->stacks[i].low > sp)
            walk->ceiling = MIN_OF(walk->ceiling, walk->stacks[i].low);
    }
    return true;
}

/* Only a frame that was interrupted, or has saved no link register, may take no room. */
static inline bool check_progress(struct walk *walk, uint64_t sp, bool may_stay)
{
    if ((sp <= walk->last_sp || sp >= walk->ceiling) && !(sp == walk->last_sp && may_stay) &&
        !change_stacks(walk, sp))
        return walk_fail(walk, WALK_LOOP, sp);

    walk->last_sp = sp;
    return true;
}

/* Steps */

static __attribute__((noinline)) bool end_without_caller(struct walk *walk, enum walk_end end,
                                                         uint64_t pc, bool had_link)
{
    return walk_fail(walk, walk_is_at_origin(walk, pc, had_link) ? WALK_COMPLETE : end, pc);
}

/* On a thread's own stack, x86's first function always makes a call. */
static __attribute__((noinline)) bool may_start_fiber(struct walk *walk, const struct site *site)
{
    return site->rule.kind == SITE_OUTERMOST &&
           !(walk_is_x86(walk) && space_is_thread_stack(walk->start.space, walk->last_sp));
}

/* Makes `pc` the current frame's, if it is one that a call or an interruption could have left. */
static inline bool arrive(struct walk *walk, uint64_t pc, enum frame_method method, bool is_exact,
                          bool had_link)
{
    const struct unwind_abi *abi = walk->abi;
    bool may_stay = (walk->current.rule.is_exact || had_link) && !is_exact;

    if (pc == 0 && !is_exact)
        return end_without_caller(walk, WALK_ZERO, 0, had_link);

    struct site *site = walk_site(walk, pc, is_exact);

    if (!is_exact && site->rule.kind == SITE_NOT_CODE)
        return walk_fail(walk, WALK_NOT_CODE, pc);
    if (site->rule.call == CALL_NONE && !may_start_fiber(walk, site))
        return end_without_caller(walk, WALK_NO_CALL, site->address, false);
    if (register_is_known(&walk->registers, abi->sp) &&
        !check_progress(walk, walk->registers.values[abi->sp], may_stay))
        return false;

    register_set(&walk->registers, REGISTER_PC, site->address);
    walk->site = site;
    walk->current = *site;
    walk->method = method;
    walk->has_gap = false;
    walk->mode = is_exact ? MODE_UNKNOWN : (enum code_mode)(pc & 1);
    return ++walk->depth <= LIMIT_FRAMES || walk_fail(walk, WALK_TOO_DEEP, 0);
}

static inline bool can_step_shortly(const struct walk *walk, struct short_rule rule)
{
    const struct unwind_abi *abi = walk->abi;

    return rule.kind == SITE_SHORT && !walk->is_thorough &&
           register_is_known(&walk->registers, rule.cfa_is_from_fp ? abi->fp : abi->sp) &&
           (rule.return_address || register_is_known(&walk->registers, abi->link));
}

static inline bool step_shortly(struct walk *walk, struct short_rule rule)
{
    const struct unwind_abi *abi = walk->abi;
    struct registers *registers = &walk->registers;
    uint64_t cfa = (registers->values[rule.cfa_is_from_fp ? abi->fp : abi->sp] + rule.cfa_offset) &
                   walk->address_mask;
    uint64_t known = (registers->known & UINT64_C(1) << abi->fp) | UINT64_C(1) << abi->sp;
    uint64_t pc;

    if (!rule.return_address)
        pc = registers->values[abi->link];
    else if (!walk_read(walk, cfa + (uint64_t)rule.return_address, walk->register_size, &pc))
        return false;

    uint64_t fp_slot = cfa + (uint64_t)rule.fp;

    if (rule.fp && !was_popped(walk, fp_slot)) {
        if (!walk_read(walk, fp_slot, walk->register_size, &registers->values[abi->fp]))
            return false;
        known |= UINT64_C(1) << abi->fp;
    }

    registers->values[abi->sp] = cfa;
    registers->known = known;
    walk->has_forgotten = true;
    return arrive(walk, pc, (enum frame_method)rule.source, false, !rule.return_address);
}

static bool step_with_rules(struct walk *walk, struct caller *caller)
{
    const struct site *site = &walk->current;
    struct frame_row row;

    if (!module_find_row(site->module, site_lookup_vaddr(site), &row))
        return walk_fail(walk, WALK_BAD_RULE, 0);
    if (row.go_role != GO_PLAIN)
        return step_in_go_runtime(walk, &row, caller);

    bool may_be_in_prologue =
        row.source == RULES_EXIDX && site->rule.is_exact && !row.is_signal_frame;

    if (may_be_in_prologue && site->vaddr == row.function_start)
        return step_by_call(walk, caller);
    if (!step_by_row(walk, &row, caller))
        return false;
    if (!may_be_in_prologue)
        return true;

    const struct site *found = walk_site(walk, caller->registers.values[REGISTER_PC], false);

    return (found->rule.kind != SITE_NOT_CODE && found->rule.call != CALL_NONE) ||
           step_by_call(walk, caller);
}

static bool step_without_rules(struct walk *walk, struct caller *caller)
{
    if (step_by_flow(walk, caller))
        return true;
    if (walk->end == WALK_NO_REGISTER && walk->has_forgotten)
        return false;

    return step_by_prologue(walk, caller) ||
           (walk->current.rule.is_exact && step_by_call(walk, caller)) ||
           step_by_frame_pointer(walk, caller);
}

static bool find_caller(struct walk *walk, struct caller *caller)
{
    switch ((enum site_kind)walk->current.rule.kind) {
    case SITE_OUTERMOST:
        return walk_fail(walk, WALK_COMPLETE, 0);
    case SITE_NO_FILE:
        return step_by_frame_pointer(walk, caller) ||
               (!(walk->end == WALK_NO_REGISTER && walk->has_forgotten) &&
                walk_fail(walk, WALK_NO_FILE, 0));
    case SITE_SIGRETURN:
        return step_by_sigreturn(walk, caller);
    case SITE_NOT_CODE:
        return step_by_call(walk, caller) || walk_fail(walk, WALK_NOT_CODE, walk->current.address);
    case SITE_NO_RULE:
        return step_without_rules(walk, caller);
    default:
        return step_with_rules(walk, caller);
    }
}

static bool start_again_thoroughly(struct walk *walk)
{
    struct walk_start start = walk->start;
    size_t depth = walk->depth;

    walk_init(walk, &start);
    walk->is_thorough = true;

    while (walk->depth < depth && walk_next(walk))
        continue;
    return walk_next(walk);
}

static __attribute__((noinline)) bool step_generally(struct walk *walk)
{
    struct caller caller = {0};
    bool found = find_caller(walk, &caller);

    if (!found && walk->end == WALK_NO_REGISTER && walk->has_forgotten)
        return start_again_thoroughly(walk);

    /* The rules may ask for what is not known, in a sleeping thread or after a step without rules.
     */
    if (!found && walk->end == WALK_NO_REGISTER && walk->current.rule.kind != SITE_NO_RULE)
        found = step_by_flow(walk, &caller) || step_by_frame_pointer(walk, &caller) ||
                walk_fail(walk, WALK_NO_REGISTER, 0);
    if (!found)
        return false;

    bool had_link = register_is_known(&walk->registers, walk->abi->link);
    uint64_t sp = caller.registers.values[walk->abi->sp];
    bool may_switch = caller.method == METHOD_SIGNAL ||
                      (caller.method == METHOD_GO && walk->current.rule.kind == SITE_GENERAL);

    /* What lies between two stacks has not been passed through, and may be a third. */
    if (may_switch && sp > walk->last_sp && walk->stack_count < MOST_STACKS / 2)
        leave_stack(walk, sp);

    walk->end = WALK_GOES_ON;
    walk->registers = caller.registers;

    /* The vector length is the same in every frame. */
    if (walk->abi->vector_length_note && register_is_known(walk->start.registers, REGISTER_EXTRA))
        register_set(&walk->registers, REGISTER_EXTRA,
                     walk->start.registers->values[REGISTER_EXTRA]);

    found = arrive(walk, caller.registers.values[REGISTER_PC], caller.method, caller.is_exact,
                   had_link);
    walk->has_gap = caller.has_gap;
    return found;
}

void walk_skip_to(struct walk *walk, struct walk_point point)
{
    walk->site = walk_site(walk, point.pc, false);
    walk->current = *walk->site;
    walk->mode = (enum code_mode)(point.pc & 1);
    walk->depth = point.depth;
    walk->last_sp = point.sp;

    walk->has_forgotten = true;
    walk->registers.known = 0;
    register_set(&walk->registers, REGISTER_PC, walk->site->address);
    register_set(&walk->registers, walk->abi->sp, point.sp);
    register_set(&walk->registers, walk->abi->fp, point.fp);
}

bool walk_next(struct walk *walk)
{
    if (walk->end != WALK_GOES_ON)
        return false;

    if (walk->depth == 0) {
        if (!register_is_known(&walk->registers, REGISTER_PC))
            return walk_fail(walk, WALK_NO_REGISTER, 0);

        walk->site = walk_site(walk, walk->registers.values[REGISTER_PC], true);
        walk->current = *walk->site;
        walk->method = METHOD_REGISTERS;
        walk->mode = MODE_UNKNOWN;
        walk->depth = 1;

        /* Its stack is empty, whatever its parent's rules say. */
        if ((walk->current.rule.kind != SITE_SHORT || walk->abi->link != NO_REGISTER) &&
            walk_is_in_newborn(walk))
            walk->current.rule.kind = SITE_OUTERMOST;
        return true;
    }

    struct short_rule rule = walk->current.rule;

    return can_step_shortly(walk, rule) ? step_shortly(walk, rule) : step_generally(walk);
}
