/* A sample's way from its record to the profile. */
#include <linux/perf_event.h>
#include <stdlib.h>

#include "profile/off_cpu.h"
#include "profile/replay.h"

/* The kernel keeps this much of a thread's name. */
#define LONGEST_COMMAND 15

/* The totals of perf record --off-cpu have made-up times, which put them last. */
static bool is_real_time(uint64_t time)
{
    return time < (uint64_t)INT64_MAX;
}

static void widen(uint64_t *first, uint64_t *last, uint64_t time)
{
    if (is_real_time(time)) {
        *first = *last ? MIN_OF(*first, time) : time;
        *last = MAX_OF(*last, time);
    }
}

/* Counting */

static void count(void *argument, const struct sample *sample)
{
    struct replay *replay = argument;
    struct profile *profile = replay->profile;

    widen(&profile->first_ns, &profile->last_ns, sample->time);
    profile->is_weighted |= sample->period * profile->samples != profile->period;
    profile->period = add_or_saturate(profile->period, sample->period);
    profile->samples++;

    if (sample_is_complete(sample))
        profile->whole_samples++;
    else
        stack_faults_add(&profile->faults, &profile->locations, sample);

    if (!replay->request->visit) {
        stack_counts_add(&profile->stacks, sample, replay->request->keeps,
                         sample->gap ? locations_gap(&profile->locations) : 0);
        return;
    }

    for (size_t i = 0; i < sample->frame_count; i++)
        profile->locations.items[sample->frames[i].location].uses++;

    replay->choice.is_final = true;
    replay->request->visit(profile, sample);
}

void replay_count_sample(void *argument, const struct sample *sample)
{
    struct replay *replay = argument;

    if (sample->sleep)
        sleep_set_stack(sample);
    else if (sample->counted_as == replay->choice.chosen)
        count(replay, sample);
}

/* An event has been chosen, perhaps in place of a later one whose samples came first. */
static void start_counting(struct replay *replay)
{
    const struct perf_event *events = replay->input.header.events.items;
    struct event_choice *choice = &replay->choice;
    const struct perf_event *event = &events[choice->chosen];
    struct profile *profile = replay->profile;

    choice->has_changed = false;
    if (profile->event && choice->is_final)
        return;

    free(profile->event);
    profile->event = must_strdup(event_choice_name(choice, choice->chosen));
    profile->is_weighted = choice->wants_off_cpu || perf_event_is_off_cpu(event);
    profile->counts_time = profile->is_weighted || perf_event_counts_time(event);
    profile->has_call_chains = false;

    if (profile->samples)
        stack_counts_deinit(&profile->stacks);
    stack_faults_deinit(&profile->faults);
    profile->samples = profile->period = profile->whole_samples = profile->all_samples = 0;
    profile->last_ns = profile->all_last_ns = 0;

    /* What has been visited cannot be taken back, so wait while an earlier event may yet show. */
    replay->queue.is_paused = false;
    for (uint32_t i = 0; replay->request->visit && !choice->is_final && i < choice->chosen; i++)
        replay->queue.is_paused |= !events[i].is_dummy;
}

/* Filters */

static bool is_listed(const struct replay *replay, const struct id_list *list, uint32_t id)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == id)
            return true;
    }

    const struct task_thread *thread =
        list->names.count ? tasks_find_thread(&replay->tasks, id) : NULL;

    for (size_t i = 0; thread && i < list->names.count; i++) {
        if (text_equal(text_head(text_of(list->names.items[i]), LONGEST_COMMAND),
                       profile_thread_name(replay->profile, thread->name)))
            return true;
    }
    return list->count == 0 && list->names.count == 0;
}

static bool passes_filters(struct replay *replay, const struct sample *sample)
{
    const struct profile_request *request = replay->request;

    replay->lacks_cpus |= request->cpus.count && sample->cpu == SAMPLE_UNKNOWN;
    return sample->time >= request->start_ns && sample->time <= request->end_ns &&
           is_listed(replay, &request->pids, sample->pid) &&
           is_listed(replay, &request->threads, sample->thread) &&
           is_listed(replay, &request->cpus, sample->cpu) &&
           is_listed(replay, &(struct id_list){.names = request->commands}, sample->thread);
}

/* Stacks */

static void queue_job(void *argument, struct stack_job *job)
{
    struct replay *replay = argument;
    struct task_thread *thread =
        job->cookie ? tasks_find_thread(&replay->tasks, job->sample.thread) : NULL;

    /* The kernel sends a chain once, though more samples may fall before the thread leaves it. */
    if (thread && job->cookie == thread->cookie) {
        stack_add_deferred(&replay->maker, tasks_process(&replay->tasks, job->sample.pid),
                           buffer_span(&thread->chain), &job->sample, job);
        job->cookie = 0;
    }

    sample_queue_add(&replay->queue, &job->sample, job->cookie, thread ? &thread->waiting : NULL);
}

static void drain_pool(struct replay *replay)
{
    if (replay->pool)
        walk_pool_drain(replay->pool);
}

static void make_stack(struct replay *replay, const struct timed_record *timed,
                       const struct perf_sample *fields, const struct sample *sample)
{
    size_t copy_size = fields->copy_size;
    struct stack_faults *faults = &replay->profile->faults;

    faults->copy_size = MAX_OF(faults->copy_size, copy_size);
    if (copy_size && !replay->pool)
        replay->pool = walk_pool_create(&replay->maker, &replay->crew, queue_job, replay);

    struct stack_job *job = replay->pool ? walk_pool_next(replay->pool) : &replay->job;
    struct task_process *process = tasks_process_at(&replay->tasks, sample->pid, sample->time);

    if (fields->mode == PERF_RECORD_MISC_USER && process->before_exec)
        tasks_end_exec(&replay->tasks, process);

    job->sample = *sample;
    job->copy.is_only_counted = !replay->request->visit && !sample->sleep;
    stack_begin(&replay->maker, process, fields, job);

    if (!replay->pool) {
        stack_finish(&replay->maker, job);
        queue_job(replay, job);
        return;
    }

    /* A deferred chain needs its thread as it is now, and a pipe's reader may be waiting. */
    walk_pool_add(replay->pool, &timed->record, &process->last_job);
    if (job->cookie || (replay->request->visit && replay->input.header.is_pipe))
        drain_pool(replay);
}

/* perf's writer and its reader put the two numbers in different orders. */
static void mend_off_cpu_task(struct tasks *tasks, struct perf_sample *fields)
{
    const struct task_thread *thread = tasks_find_thread(tasks, fields->pid);
    uint32_t id = fields->pid;

    if (thread && thread->pid == fields->thread) {
        fields->pid = fields->thread;
        fields->thread = id;
    }
}

bool replay_sample(struct replay *replay, const struct timed_record *timed, struct cursor body)
{
    const struct perf_event *event = &replay->input.header.events.items[timed->event];
    struct profile *profile = replay->profile;
    struct perf_sample fields;

    if (!perf_sample_read(event, timed->record.misc, body, &fields))
        return false;
    if (!event_choice_take(&replay->choice, timed->event, &fields))
        return true;

    if (replay->choice.has_changed)
        start_counting(replay);
    if (fields.is_from_raw)
        mend_off_cpu_task(&replay->tasks, &fields);

    struct task_thread *thread = tasks_thread(&replay->tasks, fields.pid, fields.thread);
    struct sample sample = {fields.pid,   fields.thread,         fields.cpu,  thread->name,
                            timed->event, replay->choice.chosen, timed->time, fields.period};

    profile->all_samples++;
    profile->has_call_chains |= fields.chain.data || fields.copy_size || fields.calls.size;
    widen(&profile->all_first_ns, &profile->all_last_ns, timed->time);

    if (!passes_filters(replay, &sample))
        return true;

    /* The idle task waits for nothing, and a thread that has exited never comes back. */
    if (event_choice_needs_switches(&replay->choice)) {
        if (fields.thread == 0 || fields.thread == SAMPLE_UNKNOWN || thread->has_exited)
            return true;
        sleep_end(thread->sleep, 0);
        thread->sleep = sample.sleep = sleep_begin(count, replay);
    }

    make_stack(replay, timed, &fields, &sample);
    return true;
}

void replay_switch(struct replay *replay, const struct timed_record *timed, struct cursor body)
{
    if (!replay->request->off_cpu || timed->record.misc & PERF_RECORD_MISC_SWITCH_OUT)
        return;

    const struct perf_event *event = &replay->input.header.events.items[timed->event];
    struct task_thread *thread = tasks_find_thread(&replay->tasks, perf_record_thread(event, body));

    if (thread)
        sleep_end(take_pointer(&thread->sleep), timed->time);
}

/* Deferred call chains */

/* Those that wait for another chain than the thread's last have lost theirs. */
static void finish_waiting(struct replay *replay, struct task_thread *thread)
{
    while (thread->waiting) {
        const struct sample *sample = &thread->waiting->sample;
        bool has_chain = thread->waiting->cookie == thread->cookie && sample->frame_count;

        if (has_chain)
            stack_add_deferred(&replay->maker, tasks_process(&replay->tasks, sample->pid),
                               buffer_span(&thread->chain), sample, &replay->job);
        sample_queue_finish(&replay->queue, &thread->waiting,
                            has_chain ? &replay->job.sample : NULL);
    }
    sample_queue_flush(&replay->queue);
}

bool replay_deferred_chain(struct replay *replay, const struct perf_event *event,
                           struct cursor body)
{
    struct task_thread *thread = tasks_find_thread(&replay->tasks, perf_record_thread(event, body));
    uint64_t cookie = cursor_u64(&body);
    uint64_t words = cursor_u64(&body);
    struct span chain = cursor_span(&body, MIN_OF(words, UINT32_MAX) * sizeof(uint64_t));

    if (thread && !body.failed) {
        thread->cookie = cookie;
        thread->chain.size = 0;
        buffer_add(&thread->chain, chain.data, chain.size);
        finish_waiting(replay, thread);
    }
    return !body.failed;
}

void replay_finish_samples(struct replay *replay)
{
    struct task_thread *threads = replay->tasks.threads.items;

    drain_pool(replay);
    replay->queue.is_paused = false;
    for (size_t i = 0; i < replay->tasks.threads.count; i++)
        finish_waiting(replay, &threads[i]);
    sample_queue_flush(&replay->queue);

    /* A thread that still waits has done so at least until the recording's end. */
    for (size_t i = 0; i < replay->tasks.threads.count; i++)
        sleep_end(take_pointer(&threads[i].sleep), threads[i].has_exited ? 0 : replay->last_time);
}
