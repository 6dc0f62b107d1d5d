#include "profile/sample_stack.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/utsname.h>

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

void stack_maker_deinit(struct stack_maker *maker)
{
    free(maker->sites);
    free(maker->frames.items);
}

/* A recording that was cut short does not name its machine. */
static void get_ready(struct stack_maker *maker)
{
    const struct perf_header *header = maker->header;
    struct user_code *user = &maker->user;
    struct utsname own = {0};

    uname(&own);
    maker->sites = must_calloc(1, sizeof *maker->sites);

    user->native.arch =
        arch_for_uname(header->machine ? header->machine : own.machine, &user->native.is_64);
    user->native.big_endian = header->big_endian;
    user->compat = (struct frame_target){arch_of_32_bit_processes(user->native.arch), false,
                                         header->big_endian};
}

static inline void add_frame(struct stack_maker *maker, uint64_t address, uint32_t location,
                             enum frame_method method)
{
    *ARRAY_PUSH(&maker->frames) = (struct sample_frame){address, location, method};
}

static const struct code_location *last_location(const struct stack_maker *maker)
{
    return &maker->user.locations->items[maker->frames.items[maker->frames.count - 1].location];
}

/* The kernel's frames */

static void add_kernel_frame(struct stack_maker *maker, uint64_t address)
{
    bool is_exact = maker->frames.count == 0 || last_location(maker)->is_interrupt;

    add_frame(maker, address, kernel_code_locate(maker->kernel, address, is_exact),
              METHOD_RECORDED);
}

/* A guest's or a hypervisor's. */
static void add_foreign_frame(struct stack_maker *maker, uint64_t address)
{
    add_frame(maker, address, locations_unknown(maker->user.locations), METHOD_RECORDED);
}

static uint64_t context_of(unsigned mode)
{
    return mode == PERF_RECORD_MISC_KERNEL ? PERF_CONTEXT_KERNEL
           : mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN
               ? PERF_CONTEXT_USER
               : PERF_CONTEXT_GUEST;
}

/* Adds what comes before the user part, and leaves the cursor there. */
static void add_kernel_chain(struct stack_maker *maker, struct cursor *chain, unsigned mode)
{
    uint64_t context = context_of(mode);

    while (cursor_left(chain)) {
        struct cursor ahead = *chain;
        uint64_t word = cursor_u64(&ahead);
        bool is_marker = word >= (uint64_t)PERF_CONTEXT_MAX;

        if (word == CONTEXT_USER_DEFERRED || (!is_marker && context == PERF_CONTEXT_USER))
            return;

        *chain = ahead;
        if (is_marker)
            context = word;
        else if (context != PERF_CONTEXT_KERNEL)
            add_foreign_frame(maker, word);
        else if (word)
            add_kernel_frame(maker, word);
    }
}

/* The process's frames */

/* The space that the registers belong to. */
static struct space *space_for(struct task_process *process, uint64_t pc)
{
    if (process->before_exec && !space_mapping_at(process->space, pc) &&
        space_mapping_at(process->before_exec, pc))
        return process->before_exec;
    return process->space;
}

static void read_registers(const struct stack_maker *maker, const struct perf_event *event,
                           const struct perf_sample *fields, const struct unwind_abi *abi,
                           struct registers *registers)
{
    struct cursor words = cursor_over(fields->registers, maker->header->big_endian);
    uint64_t mask = event->user_registers;
    uint64_t by_bit[64];

    for (uint64_t rest = mask; rest; rest &= rest - 1)
        by_bit[__builtin_ctzll(rest)] = cursor_u64(&words);

    *registers = (struct registers){0};
    for (const struct register_run *run = abi->perf_registers; run->count; run++) {
        for (unsigned i = 0; i < run->count; i++) {
            if (mask >> (run->position + i) & 1)
                register_set(registers, run->first + i, by_bit[run->position + i]);
        }
    }
}

static enum stack_end add_walked_frames(struct stack_maker *maker, struct task_process *process,
                                        struct walk_start *start)
{
    struct walk walk;

    start->space = space_for(process, start->registers->values[REGISTER_PC]);
    start->stack.start = start->registers->values[start->target.arch->unwind->sp];
    walk_init(&walk, start);

    while (walk_next(&walk))
        add_frame(maker, walk.site->address,
                  user_code_locate(&maker->user, start->space, walk.site), walk.method);
    return walk.end == WALK_COMPLETE ? STACK_WHOLE : STACK_CUT;
}

/* The site lasts until the next lookup. */
static const struct site *add_recorded_frame(struct stack_maker *maker, struct space *space,
                                             uint64_t address, bool is_exact)
{
    struct site *site = site_find(maker->sites, space, space_generation(space), &maker->user.native,
                                  address, is_exact);

    add_frame(maker, address, user_code_locate(&maker->user, space, site), METHOD_RECORDED);
    return site;
}

/* The kernel follows frame pointers, and does not say why it stopped. */
static enum stack_end add_user_chain(struct stack_maker *maker, struct task_process *process,
                                     struct cursor chain, const struct perf_event *event,
                                     uint64_t link)
{
    struct space *space = NULL;
    struct short_rule rule = {0};
    bool is_whole = false;

    for (size_t depth = 0; cursor_left(&chain);) {
        uint64_t address = cursor_u64(&chain);

        if (address >= (uint64_t)PERF_CONTEXT_MAX || (address == 0 && depth))
            continue;
        if (depth == 0)
            space = space_for(process, address);

        /* A leaf's caller is only in the link register, which perf records for this. */
        if (depth == 1 && link && link != address && rule.kind == SITE_SHORT &&
            !rule.return_address)
            add_recorded_frame(maker, space, link, false);

        /* Beyond a thread's start, the frame pointer holds something else. */
        if (is_whole && !space_mapping_at(space, address - 1))
            break;

        const struct site *site = add_recorded_frame(maker, space, address, depth++ == 0);

        rule = site->rule;
        is_whole |= user_code_starts_thread(&maker->user, site);
    }

    if (is_whole)
        return STACK_WHOLE;

    bool could_go_on =
        rule.kind == SITE_NO_FILE || (rule.kind == SITE_SHORT && rule.cfa_is_from_fp);

    return could_go_on && maker->frames.count != event->max_stack ? STACK_UNSURE : STACK_CUT;
}

static enum stack_end add_user_part(struct stack_maker *maker, struct task_process *process,
                                    const struct perf_event *event,
                                    const struct perf_sample *fields, struct cursor chain)
{
    bool is_compat = fields->abi == PERF_SAMPLE_REGS_ABI_32;
    struct registers registers = {0};
    struct walk_start start = {maker->sites,
                               NULL,
                               is_compat ? maker->user.compat : maker->user.native,
                               &registers,
                               {0, fields->stack}};
    const struct unwind_abi *abi = start.target.arch->unwind;

    if (abi && fields->abi)
        read_registers(maker, event, fields, abi, &registers);

    if (abi && register_is_known(&registers, REGISTER_PC) &&
        register_is_known(&registers, abi->sp) && event->sample_type & PERF_SAMPLE_STACK_USER &&
        (fields->stack.size || !cursor_left(&chain)))
        return add_walked_frames(maker, process, &start);

    if (cursor_left(&chain))
        return add_user_chain(
            maker, process, chain, event,
            abi && register_is_known(&registers, abi->link) ? registers.values[abi->link] : 0);

    /* A kernel thread has no user part. */
    bool has_no_user =
        event->sample_type & PERF_SAMPLE_REGS_USER ? !fields->abi : !space_limit(process->space);

    if (fields->chain.size && maker->frames.count && has_no_user &&
        maker->frames.count != event->max_stack)
        return STACK_WHOLE;
    return event->sample_type & PERF_SAMPLE_CALLCHAIN ? STACK_CUT : STACK_UNSURE;
}

static void hand_over(const struct stack_maker *maker, struct sample *sample)
{
    sample->frames = maker->frames.items;
    sample->frame_count = maker->frames.count;
}

uint64_t stack_make(struct stack_maker *maker, struct task_process *process,
                    const struct perf_sample *fields, struct sample *sample)
{
    const struct perf_event *event = &maker->header->events.items[sample->event];
    struct cursor chain = cursor_over(fields->chain, maker->header->big_endian);
    uint64_t context = context_of(fields->mode);

    if (!maker->sites)
        get_ready(maker);
    if (context == PERF_CONTEXT_USER && process->before_exec)
        space_close(take_pointer(&process->before_exec));

    maker->frames.count = 0;
    add_kernel_chain(maker, &chain, fields->mode);

    if (maker->frames.count == 0 && context != PERF_CONTEXT_USER)
        (context == PERF_CONTEXT_KERNEL ? add_kernel_frame : add_foreign_frame)(maker, fields->ip);

    struct cursor ahead = chain;
    uint64_t cookie = cursor_u64(&ahead) == CONTEXT_USER_DEFERRED ? cursor_u64(&ahead) : 0;

    sample->end = cookie ? STACK_CUT : add_user_part(maker, process, event, fields, chain);
    if (maker->frames.count == 0)
        add_recorded_frame(maker, process->space, fields->ip, true);

    hand_over(maker, sample);
    return cookie;
}

void stack_add_deferred(struct stack_maker *maker, struct task_process *process, struct span chain,
                        struct sample *sample)
{
    const struct locations *locations = maker->user.locations;

    if (chain.size == 0)
        return;

    /* The frames may be the maker's own, which then only move down. */
    maker->frames.count = 0;
    for (size_t i = 0; i < sample->frame_count; i++) {
        struct sample_frame frame = sample->frames[i];

        if (locations->files.items[locations->items[frame.location].file].kind == CODE_KERNEL)
            *ARRAY_PUSH(&maker->frames) = frame;
    }

    sample->end = add_user_chain(maker, process, cursor_over(chain, maker->header->big_endian),
                                 &maker->header->events.items[sample->event], 0);
    hand_over(maker, sample);
}
