#include "profile/profile.h"

#include <linux/perf_event.h>
#include <stdlib.h>

#include "base/clock.h"
#include "profile/perf_order.h"
#include "profile/sample_queue.h"
#include "profile/sample_stack.h"
#include "space/perf_map.h"

#define NO_EVENT UINT32_MAX

/* Records are timed since the boot, but by a clock that drifts from the monotonic one. */
#define CLOCK_SLACK_NS 1000000000

/* On LOST_SAMPLES: a filter dropped them, as was asked. */
#define MISC_LOST_TO_FILTER (1 << 15)

struct replay {
    struct profile *profile;
    const struct profile_request *request;

    struct perf_input input;
    struct perf_order order;
    struct mapped_files files;
    struct tasks tasks;
    struct kernel_code kernel;
    struct stack_maker maker;
    struct sample_queue queue;

    uint32_t event;            /* the one to keep, as far as is known yet */
    struct number_map sampled; /* the events that have samples */
    bool has_handed_on;

    /* A perf that tells of both tells of the same samples twice. */
    uint64_t lost_records, lost_samples;
};

void profile_deinit(struct profile *profile)
{
    free(profile->name);
    free(profile->event);
    string_list_deinit(&profile->other_events);
    stack_counts_deinit(&profile->stacks);
    locations_deinit(&profile->locations);
    string_table_deinit(&profile->thread_names);
}

static void replay_deinit(struct replay *replay)
{
    number_map_deinit(&replay->sampled);
    stack_maker_deinit(&replay->maker);
    kernel_code_deinit(&replay->kernel);
    tasks_deinit(&replay->tasks);
    mapped_files_deinit(&replay->files);
    perf_order_deinit(&replay->order);
    perf_input_deinit(&replay->input);
}

/* Counting */

static void count_sample(void *argument, const struct sample *sample)
{
    struct replay *replay = argument;
    struct profile *profile = replay->profile;

    if (sample->event != replay->event)
        return;

    profile->first_ns = profile->samples ? MIN_OF(profile->first_ns, sample->time) : sample->time;
    profile->last_ns = MAX_OF(profile->last_ns, sample->time);
    profile->samples++;
    profile->whole_samples += sample->end == STACK_WHOLE;

    for (size_t i = 0; i < sample->frame_count; i++)
        profile->locations.items[sample->frames[i].location].uses++;

    replay->has_handed_on = true;
    if (replay->request->visit)
        replay->request->visit(profile, sample);
    else
        stack_counts_add(&profile->stacks, sample);
}

/* Choosing the event */

/* An exact name wins over one with modifiers. */
static uint32_t find_event(const struct perf_header *header, const char *name)
{
    uint32_t found = NO_EVENT;

    for (uint32_t i = 0; i < header->events.count; i++) {
        if (strcmp(header->events.items[i].name, name) == 0)
            return i;
        if (found == NO_EVENT && perf_event_is_named(&header->events.items[i], name))
            found = i;
    }
    return found;
}

static void start_counting(struct replay *replay, uint32_t number)
{
    const struct perf_event *events = replay->input.header.events.items;
    struct profile *profile = replay->profile;

    replay->event = number;
    free(profile->event);
    profile->event = must_strdup(events[number].name);
    profile->counts_time = events[number].counts_time;
    profile->has_call_chains =
        events[number].sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);

    stack_counts_deinit(&profile->stacks);
    profile->samples = profile->whole_samples = profile->last_ns = 0;
    for (size_t i = 0; i < profile->locations.count; i++)
        profile->locations.items[i].uses = 0;

    /* What has been visited cannot be taken back, so wait while an earlier event may yet show. */
    replay->queue.is_paused = false;
    for (uint32_t i = 0; replay->request->visit && !replay->request->event && i < number; i++)
        replay->queue.is_paused |= !events[i].is_dummy;
}

static void meet_event(struct replay *replay, uint32_t number)
{
    const struct profile_request *request = replay->request;

    number_map_put(&replay->sampled, number, true);
    if (request->event ? number == find_event(&replay->input.header, request->event)
                       : number < replay->event && !(request->visit && replay->has_handed_on))
        start_counting(replay, number);
}

static bool check_event_exists(const struct replay *replay, struct error *error)
{
    const struct perf_header *header = &replay->input.header;
    CLEANUP(buffer_deinit) struct buffer names = {0};

    if (!replay->request->event || find_event(header, replay->request->event) != NO_EVENT)
        return true;

    for (size_t i = 0; i < header->events.count; i++) {
        if (!header->events.items[i].is_dummy)
            buffer_format(&names, "%s%s", names.size ? ", " : "", header->events.items[i].name);
    }
    return FAIL(error, "%s: has no event %s, only %s", replay->input.name, replay->request->event,
                buffer_string(&names));
}

/* Samples */

static bool is_chosen(struct id_list list, uint32_t id)
{
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i] == id)
            return true;
    }
    return list.count == 0;
}

static bool take_sample(struct replay *replay, const struct timed_record *timed, struct cursor body)
{
    const struct profile_request *request = replay->request;
    struct perf_sample fields;

    if (!perf_sample_read(&replay->input.header.events.items[timed->event], body, &fields))
        return false;
    if (timed->event != replay->event && !number_map_get(&replay->sampled, timed->event))
        meet_event(replay, timed->event);

    if (timed->event != replay->event || timed->time < request->start_ns ||
        timed->time > request->end_ns || !is_chosen(request->pids, fields.pid) ||
        !is_chosen(request->threads, fields.thread))
        return true;

    struct task_thread *thread = tasks_thread(&replay->tasks, fields.pid, fields.thread);
    struct task_process *process = tasks_process(&replay->tasks, fields.pid);
    struct sample sample = {fields.pid,   fields.thread, thread->name,
                            timed->event, timed->time,   fields.period};

    fields.mode = timed->record.misc & PERF_RECORD_MISC_CPUMODE_MASK;

    uint64_t cookie = stack_make(&replay->maker, process, &fields, &sample);

    /* The kernel sends a chain once, though more samples may fall before the thread leaves it. */
    if (cookie && cookie == thread->cookie) {
        stack_add_deferred(&replay->maker, process, buffer_span(&thread->chain), &sample);
        cookie = 0;
    }

    sample_queue_add(&replay->queue, &sample, cookie, &thread->waiting);
    return true;
}

/* Those that wait for another chain than the thread's last have lost theirs. */
static void finish_waiting(struct replay *replay, struct task_thread *thread)
{
    while (thread->waiting) {
        struct sample sample = thread->waiting->sample;
        bool has_chain = thread->waiting->cookie == thread->cookie && sample.frame_count;

        if (has_chain)
            stack_add_deferred(&replay->maker, tasks_process(&replay->tasks, sample.pid),
                               buffer_span(&thread->chain), &sample);
        sample_queue_finish(&replay->queue, &thread->waiting, has_chain ? &sample : NULL);
    }
    sample_queue_flush(&replay->queue);
}

static bool take_deferred_chain(struct replay *replay, const struct perf_event *event,
                                struct cursor body)
{
    struct task_thread *thread = tasks_find_thread(&replay->tasks, perf_record_thread(event, body));
    uint64_t cookie = cursor_u64(&body);
    uint64_t count = cursor_u64(&body);
    struct span chain = cursor_span(&body, MIN_OF(count, UINT32_MAX) * sizeof(uint64_t));

    if (thread && !body.failed) {
        thread->cookie = cookie;
        thread->chain.size = 0;
        buffer_add(&thread->chain, chain.data, chain.size);
        finish_waiting(replay, thread);
    }
    return !body.failed;
}

/* The other records */

static bool take_mapping(struct replay *replay, const struct perf_record *record)
{
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    AUTO_FREE char *build_id = NULL;
    struct mapping mapping;
    uint32_t pid;

    if (!mapped_files_read(&replay->files, record, &pid, &mapping, &build_id))
        return false;

    if (mode == PERF_RECORD_MISC_KERNEL)
        kernel_code_add_mapping(&replay->kernel, mapping);
    else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
        tasks_add_mapping(&replay->tasks, pid, mapping);
    return true;
}

static void take_build_id(struct replay *replay, struct text path)
{
    const struct string_list *ids = perf_header_build_ids(&replay->input.header, path);

    if (ids && !text_is(path, VDSO_NAME))
        space_add_build_id(replay->tasks.model, path, ids->count == 1 ? ids->items[0] : NULL);
}

/* False when it is malformed. */
static bool take_record(struct replay *replay, const struct timed_record *timed)
{
    const struct perf_record *record = &timed->record;
    struct cursor body = cursor_over(record->body, replay->input.header.big_endian);

    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return take_sample(replay, timed, body);
    case RECORD_CALLCHAIN_DEFERRED:
        return take_deferred_chain(replay, &replay->input.header.events.items[timed->event], body);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return take_mapping(replay, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_COMM:
    case PERF_RECORD_EXIT:
        return tasks_follow(&replay->tasks, record->type, record->misc, body);
    case PERF_RECORD_KSYMBOL:
        return kernel_code_add_symbol(&replay->kernel, body);
    case PERF_RECORD_LOST:
        cursor_skip(&body, sizeof(uint64_t));
        replay->lost_records = add_or_saturate(replay->lost_records, cursor_u64(&body));
        return !body.failed;
    case PERF_RECORD_LOST_SAMPLES:
        if (!(record->misc & MISC_LOST_TO_FILTER))
            replay->lost_samples = add_or_saturate(replay->lost_samples, cursor_u64(&body));
        return !body.failed;
    case RECORD_BUILD_ID:
        take_build_id(replay, perf_build_id_path(record));
        return true;
    default:
        return true;
    }
}

static void finish(struct replay *replay)
{
    const struct perf_header *header = &replay->input.header;
    struct profile *profile = replay->profile;

    replay->queue.is_paused = false;
    for (size_t i = 0; i < replay->tasks.threads.count; i++)
        finish_waiting(replay, &replay->tasks.threads.items[i]);
    sample_queue_flush(&replay->queue);

    for (uint32_t i = 0; i < header->events.count; i++) {
        if (i != replay->event && number_map_get(&replay->sampled, i))
            string_list_add(&profile->other_events, header->events.items[i].name);
    }

    if (header->events.count == 0)
        perf_input_note_damage(&replay->input, replay->input.name, "ends before its first event");

    profile->name = must_strdup(replay->input.name);
    profile->lost_samples = MAX_OF(replay->lost_records, replay->lost_samples);
    profile->damage = replay->input.damage;
    locations_name_all(&profile->locations);
}

bool profile_read(struct profile *profile, const struct profile_request *request,
                  struct error *error)
{
    struct context *context = request->context;
    AUTO_SPACE struct space *model = space_create(context, request->path);
    CLEANUP(replay_deinit)
    struct replay replay = {
        profile,
        request,
        .order = {&replay.input},
        .files = {&replay.input, context->settings.root},
        .tasks = {model, &profile->thread_names},
        .kernel = {&profile->locations,
                   &replay.files,
                   {context, request->vmlinux, request->kallsyms}},
        .maker = {&replay.input.header, &replay.kernel, {context, &profile->locations}},
        .queue = {count_sample, &replay, request->visit},
        .event = NO_EVENT,
    };

    /* A pipe has yet to name its events. */
    if (!perf_input_open(&replay.input, request->path, error) ||
        !recorded_kernel_check_files(&replay.kernel.recording, error) ||
        (!replay.input.header.is_pipe && !check_event_exists(&replay, error)))
        return false;

    replay.tasks.jit = (struct jit_recording){NULL, mapped_files_may_be_local(&replay.files),
                                              replay.input.begun_ns};
    if (request->perf_map &&
        !(replay.tasks.jit.given_map = perf_map_read(context, request->perf_map, error)))
        return false;

    struct witness *witness = space_witness(model);
    uint64_t boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC) + CLOCK_SLACK_NS;

    *witness = (struct witness){replay.input.saved_ns, .trusts_inodes = true};

    for (const struct timed_record *timed; (timed = perf_order_next(&replay.order));) {
        witness->running_ns = timed->time ? boot_ns + timed->time : 0;
        if (!take_record(&replay, timed))
            perf_input_note_damage(&replay.input, replay.input.name,
                                   "is damaged: a malformed record was passed over");
    }

    finish(&replay);
    return check_event_exists(&replay, error);
}
