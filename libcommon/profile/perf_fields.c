/* The order of a sample's fields is that of perf's evsel.c, and not that of their bits. */
#include "profile/perf_fields.h"

#include <linux/perf_event.h>

#define WORD sizeof(uint64_t)

#define FORMAT_LOST (1U << 4)
#define BRANCH_HW_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)
#define BRANCH_ENTRY_WORDS 3

/* A sample's fields before its time and its ID, and another record's fields after them. */
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define AFTER_TIME (PERF_SAMPLE_ID | AFTER_ID)

static inline size_t count_fields(uint64_t type, uint64_t fields)
{
    return (size_t)__builtin_popcountll(type & fields);
}

/* Goes to a word: counted from the start of a sample, and from the end of any other record. */
static inline void seek_field(struct cursor *body, bool is_sample, size_t before, size_t after)
{
    cursor_seek(body, is_sample ? before * WORD : body->bytes.size - (after + 1) * WORD);
}

bool perf_record_identify(const struct perf_header *header, const struct perf_record *record,
                          uint32_t *event, uint64_t *time)
{
    struct cursor body = cursor_over(record->body, header->big_endian);
    bool is_sample = record->type == PERF_RECORD_SAMPLE;

    *event = 0;
    *time = 0;
    if (header->events.count == 0)
        return false;
    if (!is_sample && !header->events.items[0].sample_id_all)
        return true;

    uint64_t type = header->events.items[0].sample_type;

    if (header->events.count > 1 && type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
        if (type & PERF_SAMPLE_IDENTIFIER)
            seek_field(&body, is_sample, 0, 0);
        else
            seek_field(&body, is_sample, count_fields(type, BEFORE_ID),
                       count_fields(type, AFTER_ID));

        /* The records that perf makes up have the ID 0, and the first event's layout. */
        uint64_t id = cursor_u64(&body);
        uint64_t position = id ? number_map_get(&header->event_by_id, id) : 1;

        if (position == 0)
            return !is_sample;

        *event = (uint32_t)position - 1;
        type = header->events.items[*event].sample_type;
    }

    if (type & PERF_SAMPLE_TIME) {
        seek_field(&body, is_sample, count_fields(type, BEFORE_TIME),
                   count_fields(type, AFTER_TIME));
        *time = cursor_u64(&body);
    }
    return !body.failed;
}

uint32_t perf_record_thread(const struct perf_event *event, struct cursor body)
{
    if (!event->sample_id_all || !(event->sample_type & PERF_SAMPLE_TID))
        return PERF_UNKNOWN_TASK;

    seek_field(&body, false, 0, count_fields(event->sample_type, PERF_SAMPLE_TIME | AFTER_TIME));
    cursor_skip(&body, sizeof(uint32_t));
    return cursor_u32(&body);
}

static inline struct span take_words(struct cursor *body, uint64_t count, size_t words_each)
{
    return cursor_span(body, MIN_OF(count, UINT32_MAX) * words_each * WORD);
}

static size_t count_times(uint64_t format)
{
    return count_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

/* A group has its times once, before the counters. A single counter has them after its value. */
static struct span take_counters(struct cursor *body, uint64_t format)
{
    size_t words = 1 + count_fields(format, PERF_FORMAT_ID | FORMAT_LOST);
    uint64_t count = 1;

    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(body);
        take_words(body, count_times(format), 1);
    } else {
        words += count_times(format);
    }

    struct span counters = take_words(body, count, words);

    return format & PERF_FORMAT_ID ? counters : (struct span){0};
}

bool perf_counter_next(const struct perf_event *event, struct cursor *counters,
                       struct perf_counter *counter)
{
    uint64_t format = event->read_format;

    counter->value = cursor_u64(counters);
    take_words(counters, format & PERF_FORMAT_GROUP ? 0 : count_times(format), 1);
    counter->id = cursor_u64(counters);
    take_words(counters, count_fields(format, FORMAT_LOST), 1);
    return !counters->failed;
}

static struct span take_branches(struct cursor *body, uint64_t branch_type)
{
    uint64_t count = cursor_u64(body);

    take_words(body, count_fields(branch_type, BRANCH_HW_INDEX), 1);

    struct span branches = take_words(body, count, BRANCH_ENTRY_WORDS);

    take_words(body, count, count_fields(branch_type, BRANCH_COUNTERS));
    return branch_type & PERF_SAMPLE_BRANCH_CALL_STACK ? branches : (struct span){0};
}

/* Newer perfs write a waiting thread's sample from whichever task runs, and put it in raw data. */
static bool take_off_cpu(struct cursor raw, struct perf_sample *sample)
{
    *sample = (struct perf_sample){
        .cpu = sample->cpu, .mode = PERF_RECORD_MISC_USER, .is_from_raw = true};
    sample->pid = cursor_u32(&raw);
    sample->thread = cursor_u32(&raw);
    sample->period = cursor_u64(&raw);
    sample->chain = take_words(&raw, cursor_u64(&raw), 1);
    return !raw.failed;
}

static void take_stack(struct cursor *body, struct perf_sample *sample)
{
    struct span copy = cursor_span(body, cursor_u64(body));
    uint64_t valid = copy.size ? cursor_u64(body) : 0;

    sample->copy_size = copy.size;
    sample->stack = span_part(copy, 0, valid);
    if (valid > copy.size)
        cursor_fail(body);
}

bool perf_sample_read(const struct perf_event *event, uint16_t misc, struct cursor body,
                      struct perf_sample *sample)
{
    uint64_t type = event->sample_type;
    struct span raw = {0};

    *sample =
        (struct perf_sample){PERF_UNKNOWN_TASK, PERF_UNKNOWN_TASK, UINT32_MAX,
                             .period = event->period, .mode = misc & PERF_RECORD_MISC_CPUMODE_MASK};
    take_words(&body, count_fields(type, PERF_SAMPLE_IDENTIFIER), 1);

    if (type & PERF_SAMPLE_IP)
        sample->ip = cursor_u64(&body);
    if (type & PERF_SAMPLE_TID) {
        sample->pid = cursor_u32(&body);
        sample->thread = cursor_u32(&body);
    }

    take_words(&body,
               count_fields(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                      PERF_SAMPLE_STREAM_ID),
               1);

    if (type & PERF_SAMPLE_CPU) {
        sample->cpu = cursor_u32(&body);
        cursor_skip(&body, sizeof(uint32_t));
    }
    if (type & PERF_SAMPLE_PERIOD)
        sample->period = cursor_u64(&body);
    if (type & PERF_SAMPLE_READ)
        sample->counters = take_counters(&body, event->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->chain = take_words(&body, cursor_u64(&body), 1);
    if (type & PERF_SAMPLE_RAW)
        raw = cursor_span(&body, cursor_u32(&body));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        sample->calls = take_branches(&body, event->branch_sample_type);
    if (type & PERF_SAMPLE_REGS_USER && (sample->abi = cursor_u64(&body)))
        sample->registers = take_words(&body, count_fields(event->user_registers, UINT64_MAX), 1);
    if (type & PERF_SAMPLE_STACK_USER)
        take_stack(&body, sample);

    if (raw.size && perf_event_is_off_cpu(event))
        return take_off_cpu(cursor_over(raw, body.big_endian), sample);
    return !body.failed;
}
