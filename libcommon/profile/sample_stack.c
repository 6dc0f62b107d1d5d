#include "profile/sample_stack.h"

#include <linux/perf_event.h>
#include <stdlib.h>

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

void stack_job_deinit(struct stack_job *job)
{
    free(job->frames.items);
    free(job->outer.items);
    free(job->new_sites.items);
}

void stack_maker_deinit(struct stack_maker *maker)
{
    user_code_deinit(&maker->user);
    number_map_deinit(&maker->mended);
    number_map_deinit(&maker->calls);
}

/* The kernel's frames */

static struct sample_frame kernel_frame(struct stack_maker *maker, uint64_t address, bool is_exact)
{
    uint32_t location = kernel_code_locate(maker->kernel, address, is_exact);

    if (maker->user.listed->count)
        user_code_name_from_list(&maker->user, location);
    return (struct sample_frame){address, location, METHOD_RECORDED};
}

/* ppc64's second entry is the link register, which is stale or a repeat once it has been saved. */
static bool is_stale_link(struct stack_maker *maker, struct sample_frame frame, struct cursor rest)
{
    return maker->frames->count == 1 && maker->user.native.arch->machine == EM_PPC64 &&
           (frame.address == cursor_u64(&rest) ||
            locations_share_function(maker->user.locations, maker->frames->items[0].location,
                                     frame.location));
}

static uint64_t context_of(unsigned mode)
{
    return mode == PERF_RECORD_MISC_KERNEL ? PERF_CONTEXT_KERNEL
           : mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN
               ? PERF_CONTEXT_USER
               : PERF_CONTEXT_GUEST;
}

/* Adds what comes before the user part, and leaves the cursor there. */
static void add_kernel_chain(struct stack_maker *maker, struct cursor *chain, uint64_t context)
{
    struct locations *locations = maker->user.locations;
    bool is_exact = true;

    for (size_t entries = 0; cursor_left(chain);) {
        struct cursor ahead = *chain;
        uint64_t word = cursor_u64(&ahead);
        bool is_marker = word >= (uint64_t)PERF_CONTEXT_MAX;

        if (word == CONTEXT_USER_DEFERRED || (!is_marker && context == PERF_CONTEXT_USER))
            return;

        *chain = ahead;
        if (is_marker) {
            context = word;
        } else if (context != PERF_CONTEXT_KERNEL) {
            /* A guest's or a hypervisor's. */
            frames_add(maker->frames, word, locations_unknown(locations), METHOD_RECORDED);
        } else if (word) {
            struct sample_frame frame = kernel_frame(maker, word, is_exact);

            if (entries++ == 1 && is_stale_link(maker, frame, ahead))
                continue;
            *ARRAY_PUSH(maker->frames) = frame;
            is_exact = locations->items[frame.location].is_interrupt;
        }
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

/* Leaves the value alone when the sample lacks that register. */
static bool read_register(const struct stack_job *job, unsigned number, uint64_t *value)
{
    const struct unwind_abi *abi = job->start.target.arch->unwind;
    struct cursor words = cursor_over(job->registers.words, job->start.target.big_endian);
    const struct register_run *run = abi ? abi->perf_registers : NULL;

    while (run && run->count && number - run->first >= run->count)
        run++;

    uint64_t bit = run && run->count ? UINT64_C(1) << (run->position + number - run->first) : 0;

    if (!(job->registers.mask & bit))
        return false;

    cursor_skip(&words,
                sizeof *value * (size_t)__builtin_popcountll(job->registers.mask & (bit - 1)));
    *value = cursor_u64(&words);
    return true;
}

static enum stack_fault judge_without_user_part(const struct stack_maker *maker,
                                                const struct task_process *process,
                                                const struct perf_event *event,
                                                const struct perf_sample *fields)
{
    bool is_kernel_thread =
        event->sample_type & PERF_SAMPLE_REGS_USER ? !fields->abi : !space_limit(process->space);

    if (!fields->chain.data)
        return FAULT_UNEXPLAINED;
    if (maker->frames->count >= event->max_stack)
        return FAULT_MAX_STACK;
    return fields->chain.size && maker->frames->count && is_kernel_thread ? FAULT_NONE
                                                                          : FAULT_NO_USER_PART;
}

static void begin_user_part(struct stack_maker *maker, struct task_process *process,
                            const struct perf_sample *fields, struct cursor chain,
                            struct stack_job *job)
{
    const struct perf_event *event = &maker->header->events.items[job->sample.event];
    struct walk_start *start = &job->start;
    const struct unwind_abi *abi = start->target.arch->unwind;
    struct cursor ahead = chain;
    uint64_t pc = cursor_u64(&ahead);
    uint64_t link = 0;

    if (abi && event->sample_type & PERF_SAMPLE_STACK_USER &&
        (fields->stack.size || !cursor_left(&chain)) &&
        read_register(job, abi->sp, &start->stack.start) && read_register(job, REGISTER_PC, &pc)) {
        start->space = space_for(process, pc);
        job->needs_walk = job->has_copy = true;
        job->kernel_frames = maker->frames->count;
    } else if (fields->calls.size) {
        add_branch_stack(maker, process->space, pc || maker->frames->count ? pc : fields->ip,
                         fields->calls, &job->sample);
    } else if (cursor_left(&chain)) {
        if (abi)
            read_register(job, abi->link, &link);
        add_user_chain(maker, space_for(process, pc), chain, link, &job->sample);
    } else {
        sample_set_cut(&job->sample, judge_without_user_part(maker, process, event, fields));
    }
}

/* The whole */

static struct sample_frame frame_at_ip(struct stack_maker *maker, struct task_process *process,
                                       uint64_t context, uint64_t ip)
{
    if (context == PERF_CONTEXT_KERNEL)
        return kernel_frame(maker, ip, true);

    return (struct sample_frame){
        ip,
        context == PERF_CONTEXT_USER
            ? site_location(user_code_find(&maker->user, process->space, ip, true))
            : locations_unknown(maker->user.locations),
        METHOD_RECORDED};
}

void stack_begin(struct stack_maker *maker, struct task_process *process,
                 const struct perf_sample *fields, struct stack_job *job)
{
    const struct perf_header *header = maker->header;
    struct cursor chain = cursor_over(fields->chain, header->big_endian);
    uint64_t context = context_of(fields->mode);
    const struct perf_event *event = &header->events.items[job->sample.event];
    bool is_precise = fields->ip && event->is_precise;

    if (!maker->user.sites)
        user_code_start(&maker->user, header->machine, header->big_endian);

    maker->frames = &job->frames;
    job->frames.count = job->outer.count = job->precise.address = 0;
    job->registers =
        (struct masked_registers){fields->registers, fields->abi ? event->user_registers : 0};
    job->needs_walk = job->has_copy = false;
    job->new_sites.count = 0;
    job->start = (struct walk_start){
        .space = process->space,
        .target = fields->abi == PERF_SAMPLE_REGS_ABI_32 ? maker->user.compat : maker->user.native,
        .stack.bytes = fields->stack};

    /* The interrupt may come only after a system call has begun. */
    add_kernel_chain(maker, &chain, context);
    if (is_precise && context == PERF_CONTEXT_USER)
        job->frames.count = 0;
    if (job->frames.count == 0 && context != PERF_CONTEXT_USER)
        *ARRAY_PUSH(&job->frames) = frame_at_ip(maker, process, context, fields->ip);

    struct cursor ahead = chain;

    job->cookie = cursor_u64(&ahead) == CONTEXT_USER_DEFERRED ? cursor_u64(&ahead) : 0;
    if (job->cookie)
        sample_set_cut(&job->sample, FAULT_NO_USER_PART);
    else
        begin_user_part(maker, process, fields, chain, job);

    if (job->frames.count == 0 && !job->needs_walk)
        *ARRAY_PUSH(&job->frames) = frame_at_ip(maker, process, context, fields->ip);

    uint64_t first = job->frames.count ? job->frames.items[0].address : 0;

    if (is_precise && (job->frames.count || read_register(job, REGISTER_PC, &first)) &&
        first != fields->ip)
        job->precise = frame_at_ip(maker, process, context, fields->ip);
}

void stack_finish(struct stack_maker *maker, struct stack_job *job, struct span next)
{
    maker->frames = &job->frames;
    if (job->has_copy)
        stack_finish_walk(maker, job, next);
    if (job->precise.address)
        start_at_precise_address(maker, job->start.space, job->precise, &job->sample);

    job->sample.frames = job->frames.items;
    job->sample.frame_count = job->frames.count;
    job->sample.outer = job->outer.items;
    job->sample.outer_count = job->outer.count;
}

void stack_add_deferred(struct stack_maker *maker, struct task_process *process, struct span chain,
                        const struct sample *sample, struct stack_job *job)
{
    struct cursor words = cursor_over(chain, maker->header->big_endian);
    struct cursor ahead = words;
    uint64_t pc;

    while ((pc = cursor_u64(&ahead)) >= (uint64_t)PERF_CONTEXT_MAX)
        words = ahead;

    /* The frames may be the job's own, which then only move down. */
    maker->frames = &job->frames;
    job->sample = *sample;
    job->frames.count = 0;
    for (size_t i = 0; i < job->sample.frame_count; i++) {
        struct sample_frame frame = job->sample.frames[i];

        if (!pc || locations_file_of(maker->user.locations, frame.location)->kind == CODE_KERNEL)
            *ARRAY_PUSH(&job->frames) = frame;
    }

    if (pc)
        add_user_chain(maker, space_for(process, pc), words, 0, &job->sample);
    job->sample.frames = job->frames.items;
    job->sample.frame_count = job->frames.count;
}
