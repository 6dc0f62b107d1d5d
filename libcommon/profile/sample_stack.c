#include "profile/sample_stack.h"

#include <linux/perf_event.h>
#include <stdlib.h>

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

void stack_maker_deinit(struct stack_maker *maker)
{
    user_code_deinit(&maker->user);
    number_map_deinit(&maker->words_by_mask);
    for (size_t i = 0; i < maker->words.count; i++)
        free(maker->words.items[i]);
    free(maker->words.items);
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
    struct copied_stack *copy = &job->copy;
    const struct unwind_abi *abi = copy->target.arch->unwind;
    struct cursor ahead = chain;
    uint64_t pc = cursor_u64(&ahead);
    uint64_t link = 0;

    if (abi && event->sample_type & PERF_SAMPLE_STACK_USER &&
        (fields->stack.size || !cursor_left(&chain)) &&
        copied_stack_register(copy, abi->sp, &copy->memory.start) &&
        copied_stack_register(copy, REGISTER_PC, &pc)) {
        copy->space = space_for(process, pc);
        job->needs_walk = true;
    } else if (fields->calls.size) {
        add_branch_stack(maker, process->space, pc || maker->frames->count ? pc : fields->ip,
                         fields->calls, &job->sample);
    } else if (cursor_left(&chain)) {
        if (abi)
            copied_stack_register(copy, abi->link, &link);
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

static void set_registers(struct stack_maker *maker, struct copied_stack *copy,
                          const struct perf_event *event, const struct perf_sample *fields)
{
    bool is_compat = fields->abi == PERF_SAMPLE_REGS_ABI_32;
    uint64_t mask = fields->abi ? event->user_registers : 0;
    uint64_t position = number_map_get(&maker->words_by_mask, mask << 1 | is_compat);

    copy->target = is_compat ? maker->user.compat : maker->user.native;
    copy->registers = fields->registers;

    if (!position) {
        const struct unwind_abi *abi = copy->target.arch->unwind;
        struct register_words *words = must_alloc(sizeof *words);

        *words = register_words_of(abi ? abi->perf_registers : NULL, mask);
        *ARRAY_PUSH(&maker->words) = words;
        position = maker->words.count;
        number_map_put(&maker->words_by_mask, mask << 1 | is_compat, position);
    }
    copy->words = maker->words.items[position - 1];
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
    job->frames.count = 0;
    job->precise.address = 0;
    job->needs_walk = false;
    job->copy.space = process->space;
    job->copy.memory = (struct memory_window){.bytes = fields->stack};
    set_registers(maker, &job->copy, event, fields);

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

    if (is_precise &&
        (job->frames.count || copied_stack_register(&job->copy, REGISTER_PC, &first)) &&
        first != fields->ip)
        job->precise = frame_at_ip(maker, process, context, fields->ip);
}

static void locate_new_sites(struct stack_maker *maker, const struct copied_stack *copy,
                             const struct short_walk *walk, struct walked_frames *walked)
{
    for (size_t i = 0; i < walk->new_sites.count; i++) {
        struct new_site new = walked->new_sites.items[walk->new_sites.first + i];
        uint32_t location =
            user_code_learn(&maker->user, copy->space, copy->target.arch, new.mapping, &new.site);

        if (new.is_outer)
            walked->outer.items[new.position] = location;
        else
            walked->frames.items[new.position].location = location;
    }
}

/* The sample is only counted, so nothing reads their addresses or methods. */
void stack_job_copy_outer(struct stack_job *job)
{
    for (size_t i = 0; i < job->sample.outer_count; i++)
        frames_add(&job->frames, 0, job->sample.outer[i], METHOD_EH_FRAME);
    job->sample.outer_count = 0;
}

void stack_finish_walk(struct stack_maker *maker, struct stack_job *job,
                       const struct short_walk *walk, struct walked_frames *walked)
{
    maker->frames = &job->frames;

    /* From the first frame, the walker may need all the registers. */
    if ((!walk->has_ended && walk->last.depth < 2) ||
        copied_stack_may_be_newborn(maker, &job->copy)) {
        copied_stack_walk(maker, &job->copy, (struct walk_point){0}, &job->sample);
        return;
    }

    locate_new_sites(maker, &job->copy, walk, walked);
    for (size_t i = 0; i < walk->frames.count; i++)
        *ARRAY_PUSH(&job->frames) = walked->frames.items[walk->frames.first + i];

    job->sample.outer = walk->outer.count ? walked->outer.items + walk->outer.first : NULL;
    job->sample.outer_count = walk->outer.count;

    if (walk->has_ended) {
        sample_set_cut(&job->sample, walk->cut);
    } else {
        stack_job_copy_outer(job);
        copied_stack_walk(maker, &job->copy, walk->last, &job->sample);
    }
}

void stack_finish(struct stack_maker *maker, struct stack_job *job)
{
    maker->frames = &job->frames;
    if (job->precise.address)
        start_at_precise_address(maker, job->copy.space, job->precise, &job->sample);

    job->sample.frames = job->frames.items;
    job->sample.frame_count = job->frames.count;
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
