#include "profile/profile.h"

#include <linux/perf_event.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/path.h"
#include "profile/replay.h"
#include "space/perf_map.h"

/* Records are timed since the boot, but by a clock that drifts from the monotonic one. */
#define CLOCK_SLACK_NS 1000000000

/* On LOST_SAMPLES: a filter dropped them, as was asked. */
#define MISC_LOST_TO_FILTER (1 << 15)

#define LARGE_RECORDING ((uint64_t)32 << 20)

void profile_deinit(struct profile *profile)
{
    for (size_t i = 0; i < profile->other_events.count; i++)
        free(profile->other_events.items[i].name);

    free(profile->other_events.items);
    free(profile->name);
    free(profile->event);
    stack_counts_deinit(&profile->stacks);
    stack_faults_deinit(&profile->faults);
    locations_deinit(&profile->locations);
    string_table_deinit(&profile->thread_names);
}

const char *profile_unit(const struct profile *profile, bool periods)
{
    return !periods || !profile->event ? "samples" : profile->counts_time ? "ns" : profile->event;
}

static void replay_deinit(struct replay *replay)
{
    walk_pool_close(replay->pool);
    read_ahead_deinit(&replay->ahead);
    free(replay->job.frames.items);
    stack_maker_deinit(&replay->maker);
    event_choice_deinit(&replay->choice);
    kernel_code_deinit(&replay->kernel);
    tasks_deinit(&replay->tasks);
    mapped_files_deinit(&replay->files);
    perf_order_deinit(&replay->order);
    perf_input_deinit(&replay->input);
    free(replay->folder);
}

/* Records other than samples */

static void settle_process(void *argument, const struct task_process *process)
{
    struct replay *replay = argument;

    if (replay->pool)
        walk_pool_settle(replay->pool, process->last_job);
}

static bool take_mapping(struct replay *replay, const struct perf_record *record)
{
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    AUTO_FREE char *build_id = NULL;
    struct mapping mapping;
    uint32_t pid;

    if (!mapped_files_read(&replay->files, record, &pid, &mapping, &build_id))
        return false;

    if (mode == PERF_RECORD_MISC_KERNEL) {
        kernel_code_add_mapping(&replay->kernel, mapping);
    } else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER) {
        if (mapping.flags & MAPPING_EXECUTE)
            mapping.tag = known_sites_tag(&replay->maker.user.known, &mapping);
        tasks_add_mapping(&replay->tasks, pid, &mapping);
    }
    return true;
}

static void take_build_id(struct replay *replay, struct text path)
{
    const struct string_list *ids = perf_header_build_ids(&replay->input.header, path);

    if (!ids || text_is(path, VDSO_NAME))
        return;

    if (replay->pool)
        walk_pool_drain(replay->pool);
    known_sites_forget(&replay->maker.user.known);
    space_add_build_id(replay->tasks.model, path, ids->count == 1 ? ids->items[0] : NULL);
}

/* A pipe tells of its machine and its clock in records. */
static void describe_for_jit(struct replay *replay)
{
    const struct perf_header *header = &replay->input.header;
    struct jit_recording *jit = &replay->tasks.jit;

    jit->is_local = mapped_files_may_be_local(&replay->files);
    jit->is_monotonic = header->events.count && header->events.items[0].is_monotonic;
}

static bool take_clock(struct replay *replay, struct cursor body)
{
    const struct perf_header *header = &replay->input.header;
    uint64_t shift = cursor_u64(&body);
    uint64_t multiplier = cursor_u64(&body);
    uint64_t zero = cursor_u64(&body);

    if (shift < 32 && header->events.count && !header->events.items[0].has_own_clock)
        replay->tasks.jit.cycles = (struct cycle_clock){zero, multiplier, (uint8_t)shift};
    return !body.failed;
}

/* False when it is malformed. */
static bool take_record(struct replay *replay, const struct timed_record *timed)
{
    const struct perf_record *record = &timed->record;
    struct cursor body = cursor_over(record->body, replay->input.header.big_endian);

    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return replay_sample(replay, timed, body);
    case RECORD_CALLCHAIN_DEFERRED:
        return replay_deferred_chain(replay, &replay->input.header.events.items[timed->event],
                                     body);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        replay_switch(replay, timed, body);
        return true;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return take_mapping(replay, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_COMM:
    case PERF_RECORD_EXIT:
        return tasks_follow(&replay->tasks, record, body, timed->time);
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
    case RECORD_ATTR:
    case RECORD_FEATURE:
        describe_for_jit(replay);
        return true;
    case RECORD_TIME_CONV:
        return take_clock(replay, body);
    case RECORD_THREAD_MAP: /* of the threads that perf was to watch, where -1 means all */
        replay->profile->is_system_wide |=
            cursor_u64(&body) == 1 && (uint32_t)cursor_u64(&body) == UINT32_MAX;
        return true;
    case RECORD_AUXTRACE:
        replay->profile->has_hardware_trace = true;
        return true;
    default:
        return true;
    }
}

/* One recording */

static void add_other_events(struct profile *profile, const struct event_choice *choice)
{
    CLEANUP(text_map_deinit) struct text_map positions = {0};

    for (size_t i = 0; i < profile->other_events.count; i++)
        *text_map_insert(&positions, text_of(profile->other_events.items[i].name)) = i + 1;

    for (uint32_t i = 0; i < choice->events.count; i++) {
        if (event_choice_includes(choice, i) || !choice->events.items[i].samples)
            continue;

        const char *name = event_choice_name(choice, i);
        uint64_t *position = text_map_insert(&positions, text_of(name));

        if (!*position) {
            *ARRAY_PUSH(&profile->other_events) = (struct event_count){must_strdup(name)};
            *position = profile->other_events.count;
        }
        profile->other_events.items[*position - 1].samples += choice->events.items[i].samples;
    }
}

static bool check_request(struct replay *replay, struct error *error)
{
    if (event_choice_check(&replay->choice, error) &&
        (!replay->lacks_cpus ||
         FAIL(error, "does not say on which processor a sample fell; record with --sample-cpu")))
        return true;

    error_prefix(error, replay->input.name);
    return false;
}

static bool help_replay(void *argument, unsigned member)
{
    struct replay *replay = argument;

    return read_ahead_help(&replay->ahead) ||
           (replay->pool && walk_pool_help(replay->pool, member));
}

static void replay_records(struct replay *replay)
{
    struct perf_input *input = &replay->input;
    struct profile *profile = replay->profile;
    struct witness *witness = space_witness(replay->tasks.model);
    uint64_t boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC) + CLOCK_SLACK_NS;
    bool has_malformed = false;

    *witness = (struct witness){input->saved_ns, .trusts_inodes = true};
    crew_init(&replay->crew, help_replay, replay);

    for (const struct timed_record *timed; (timed = read_ahead_next(&replay->ahead));) {
        witness->running_ns = timed->time ? boot_ns + timed->time : 0;
        replay->last_time =
            timed->time < INT64_MAX ? MAX_OF(replay->last_time, timed->time) : replay->last_time;
        has_malformed |= !take_record(replay, timed);
    }

    replay_finish_samples(replay);
    crew_deinit(&replay->crew);
    add_other_events(profile, &replay->choice);

    if (has_malformed)
        perf_input_note_damage(input, input->name,
                               "is damaged: a malformed record was passed over");
    if (input->header.events.count == 0)
        perf_input_note_damage(input, input->name, "ends before its first event");
    if (!profile->damage.message[0])
        profile->damage = input->damage;

    profile->lost_samples =
        add_or_saturate(profile->lost_samples, MAX_OF(replay->lost_records, replay->lost_samples));
}

static bool add_recording(struct profile *profile, const struct profile_request *request,
                          const char *path, struct jit_code *given_map, struct error *error)
{
    struct context *context = request->context;
    AUTO_SPACE struct space *model = space_create(context, path);

    /* All the recordings give the event that the first did. */
    const char *event = profile->event && !request->off_cpu ? profile->event : request->event;
    CLEANUP(replay_deinit)
    struct replay replay = {
        profile,
        request,
        .order = {&replay.input},
        .ahead = {&replay.order, &replay.crew},
        .files = {&replay.input, context->settings.root},
        .tasks = {model, &profile->thread_names, settle_process, &replay},
        .kernel = {&profile->locations,
                   &replay.files,
                   {context, request->vmlinux, request->kallsyms}},
        .choice = {&replay.input.header, event, request->off_cpu, NO_EVENT},
        .maker = {&replay.input.header,
                  &replay.kernel,
                  {context, &profile->locations, &replay.input.header.listed}},
        .queue = {replay_count_sample, &replay, request->visit},
    };

    /* A pipe has yet to name its events. */
    if (!perf_input_open(&replay.input, path, error) ||
        !recorded_kernel_check_files(&replay.kernel.recording, error) ||
        (!replay.input.header.is_pipe && !check_request(&replay, error)))
        return false;

    if (!profile->name)
        profile->name = must_strdup(replay.input.name);
    if (replay.input.saved_ns && strcmp(path, "-") != 0)
        replay.folder = path_directory(path);

    replay.tasks.jit = (struct jit_recording){given_map, replay.folder, replay.input.begun_ns,
                                              .is_being_made = !replay.input.saved_ns};
    describe_for_jit(&replay);

    /* The totals of --off-cpu come last, when their processes may be long gone. */
    replay.tasks.keeps_exited = request->off_cpu || (event && strcmp(event, OFF_CPU_EVENT) == 0);

    if (replay.input.size > LARGE_RECORDING)
        heap_use_huge_pages();
    replay_records(&replay);
    profile->locations.recording++;
    return check_request(&replay, error);
}

/* All of them */

static void count_uses(struct profile *profile)
{
    const struct stack_counts *stacks = &profile->stacks;

    for (size_t i = 0; i < stacks->count; i++) {
        const uint32_t *locations = stacks->locations.items + stacks->items[i].first;

        for (size_t depth = 0; depth < stacks->items[i].size; depth++)
            profile->locations.items[locations[depth]].uses += stacks->items[i].samples;
    }
}

bool profile_read(struct profile *profile, const struct profile_request *request,
                  struct error *error)
{
    struct jit_code *given_map = NULL;
    bool is_read = true;

    if (request->perf_map &&
        !(given_map = perf_map_read(request->context, request->perf_map, error)))
        return false;

    for (size_t i = 0; is_read && i < request->path_count; i++)
        is_read = add_recording(profile, request, request->paths[i], given_map, error);
    jit_code_release(given_map);

    if (is_read) {
        stack_counts_flush(&profile->stacks);
        count_uses(profile);
        locations_name_all(&profile->locations);
        stack_faults_sort(&profile->faults);
    }
    return is_read;
}
