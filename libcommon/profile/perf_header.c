#include "profile/perf_header.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <time.h>

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define FILE_HEADER_SIZE 104
#define SECTION_SIZE 16

#define MOST_EVENTS 65536
#define MOST_SIMPLEPERF_EVENTS 256
#define DEFAULT_MAX_STACK 127

enum feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME,
    FEATURE_OSRELEASE,
    FEATURE_ARCH = 6,
    FEATURE_EVENT_DESC = 12,
    FEATURE_DIR_FORMAT = 24,
};

#define FEATURE_COUNT 256

enum {
    ATTR_FLAG_INHERIT = 1,
    ATTR_FLAG_FREQ = 10,
    ATTR_FLAG_PRECISE_IP = 15, /* two bits */
    ATTR_FLAG_SAMPLE_ID_ALL = 18,
    ATTR_FLAG_USE_CLOCKID = 25,
    ATTR_FLAG_CONTEXT_SWITCH,
};

#define EVENT_UPDATE_NAME 2

void perf_header_deinit(struct perf_header *header)
{
    for (size_t i = 0; i < header->events.count; i++)
        free(header->events.items[i].name);
    for (size_t i = 0; i < header->build_ids.count; i++)
        string_list_deinit(&header->build_ids.items[i]);

    free(header->events.items);
    free(header->build_ids.items);
    number_map_deinit(&header->event_by_id);
    text_map_deinit(&header->build_ids_by_path);
    simpleperf_files_deinit(&header->listed);
    free(header->host);
    free(header->release);
    free(header->machine);
}

static void replace(char **string, struct text value)
{
    if (value.size) {
        free(*string);
        *string = text_copy(value);
    }
}

/* Events */

/* For a recording that lost its own names, which are written last. */
static char *default_event_name(uint32_t type, uint64_t config)
{
    static const char *const names[][7] = {
        [PERF_TYPE_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses",
                                "branches", "branch-misses", "bus-cycles"},
        [PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches",
                                "cpu-migrations", "minor-faults", "major-faults"},
    };

    if (type < COUNT_OF(names) && config < COUNT_OF(names[0]))
        return must_strdup(names[type][config]);
    return must_format("event-%u-0x%llx", type, (unsigned long long)config);
}

/* An old attr is shorter, and what it lacks is 0. */
static uint64_t attr_field(struct cursor attr, size_t offset, size_t size)
{
    cursor_seek(&attr, offset);
    return cursor_uint(&attr, size);
}

#define ATTR_FIELD(attr, member)                                                                   \
    attr_field(attr, offsetof(struct perf_event_attr, member),                                     \
               sizeof((struct perf_event_attr *)0)->member)

/* They are bit-fields, which a big-endian compiler lays out from the top. */
static bool attr_flag(struct cursor attr, unsigned bit)
{
    uint64_t flags = attr_field(attr, offsetof(struct perf_event_attr, read_format) + 8, 8);

    return flags >> (attr.big_endian ? 63 - bit : bit) & 1;
}

static bool add_event(struct perf_header *header, struct span attr_bytes, struct span id_bytes)
{
    struct cursor attr = cursor_over(attr_bytes, header->big_endian);
    struct cursor ids = cursor_over(id_bytes, header->big_endian);
    uint32_t type = (uint32_t)ATTR_FIELD(attr, type);
    uint64_t config = ATTR_FIELD(attr, config);
    unsigned max_stack = (unsigned)ATTR_FIELD(attr, sample_max_stack);
    bool has_own_clock = attr_flag(attr, ATTR_FLAG_USE_CLOCKID);

    if (attr_bytes.size < PERF_ATTR_SIZE_VER0 || header->events.count == MOST_EVENTS)
        return false;

    *ARRAY_PUSH(&header->events) = (struct perf_event){
        .name = default_event_name(type, config),
        .is_dummy = type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_DUMMY,
        .type = type,
        .config = config,
        .is_precise =
            attr_flag(attr, ATTR_FLAG_PRECISE_IP) || attr_flag(attr, ATTR_FLAG_PRECISE_IP + 1),
        .is_probe = type == PERF_TYPE_TRACEPOINT,
        .is_inherited = attr_flag(attr, ATTR_FLAG_INHERIT),
        .has_own_clock = has_own_clock,
        .is_monotonic = has_own_clock && ATTR_FIELD(attr, clockid) == CLOCK_MONOTONIC,
        .sample_type = ATTR_FIELD(attr, sample_type),
        .read_format = ATTR_FIELD(attr, read_format),
        .branch_sample_type = ATTR_FIELD(attr, branch_sample_type),
        .user_registers = ATTR_FIELD(attr, sample_regs_user),
        .period = attr_flag(attr, ATTR_FLAG_FREQ) ? 1 : ATTR_FIELD(attr, sample_period),
        .max_stack = max_stack ? max_stack : DEFAULT_MAX_STACK,
        .sample_id_all = attr_flag(attr, ATTR_FLAG_SAMPLE_ID_ALL),
    };

    header->has_switches |= attr_flag(attr, ATTR_FLAG_CONTEXT_SWITCH);
    while (cursor_left(&ids) >= sizeof(uint64_t))
        number_map_put(&header->event_by_id, cursor_u64(&ids), header->events.count);
    return true;
}

bool perf_event_is_off_cpu(const struct perf_event *event)
{
    return event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_BPF_OUTPUT &&
           strcmp(event->name, OFF_CPU_EVENT) == 0;
}

bool perf_event_counts_time(const struct perf_event *event)
{
    return (event->type == PERF_TYPE_SOFTWARE && event->config <= PERF_COUNT_SW_TASK_CLOCK) ||
           text_starts_with(text_of(event->name), "sched:sched_stat_") ||
           perf_event_is_off_cpu(event);
}

bool perf_event_is_named(const char *full_name, const char *name)
{
    struct text rest = text_of(full_name);

    if (!text_take_prefix(&rest, name))
        return false;
    return rest.size == 0 || rest.data[0] == '/' ||
           (rest.data[0] == ':' && strspn(rest.data + 1, "ukhpPGHSDIWeb") == rest.size - 1);
}

/* Features */

static struct text take_string(struct cursor *cursor)
{
    return span_padded_string(cursor_span(cursor, cursor_u32(cursor)));
}

static void read_build_ids(struct perf_header *header, struct cursor *table)
{
    while (cursor_left(table)) {
        struct perf_record record = {cursor_u32(table)};

        record.misc = cursor_u16(table);
        record.body = cursor_span(table, cursor_u16(table) - sizeof(struct perf_event_header));
        if (!perf_header_add_build_id(header, &record))
            cursor_fail(table);
    }
}

static void read_event_names(struct perf_header *header, struct cursor *cursor)
{
    uint32_t count = cursor_u32(cursor);
    uint32_t attr_size = cursor_u32(cursor);

    for (size_t i = 0; i < count && i < header->events.count; i++) {
        cursor_skip(cursor, attr_size);

        uint64_t id_count = cursor_u32(cursor);

        replace(&header->events.items[i].name, take_string(cursor));
        cursor_skip(cursor, id_count * sizeof(uint64_t));
    }
}

static void read_simpleperf_names(struct perf_header *header, struct span meta_info)
{
    header->is_of_simpleperf = true;
    for (size_t i = 0; i < MIN_OF(header->events.count, MOST_SIMPLEPERF_EVENTS); i++) {
        struct perf_event *event = &header->events.items[i];

        replace(&event->name, simpleperf_event_name(meta_info, event->type, event->config));
    }
}

/* For the processors that came online while it recorded. */
static bool add_simpleperf_ids(struct perf_header *header, struct cursor body)
{
    for (uint64_t count = cursor_u64(&body); count; count--) {
        uint64_t event = cursor_u64(&body);
        uint64_t id = cursor_u64(&body);

        if (body.failed || event >= header->events.count)
            return false;
        number_map_put(&header->event_by_id, id, event + 1);
    }
    return true;
}

static bool add_feature(struct perf_header *header, uint64_t feature, struct span bytes)
{
    struct cursor cursor = cursor_over(bytes, header->big_endian);

    if (feature == FEATURE_BUILD_ID)
        read_build_ids(header, &cursor);
    else if (feature == FEATURE_HOSTNAME)
        replace(&header->host, take_string(&cursor));
    else if (feature == FEATURE_OSRELEASE)
        replace(&header->release, take_string(&cursor));
    else if (feature == FEATURE_ARCH)
        replace(&header->machine, take_string(&cursor));
    else if (feature == FEATURE_EVENT_DESC)
        read_event_names(header, &cursor);
    else if (header->is_pipe)
        return bytes.data;
    else if (feature == FEATURE_SIMPLEPERF_META_INFO)
        read_simpleperf_names(header, bytes);
    else if (feature == FEATURE_SIMPLEPERF_FILE || feature == FEATURE_SIMPLEPERF_FILE2)
        cursor.failed = !simpleperf_files_read(&header->listed, (unsigned)feature, bytes);
    return bytes.data && !cursor.failed;
}

bool perf_record_changes_header(const struct perf_record *record)
{
    return record->type == RECORD_ATTR || record->type == RECORD_BUILD_ID ||
           record->type == RECORD_FEATURE || record->type == RECORD_EVENT_UPDATE ||
           record->type == RECORD_SIMPLEPERF_EVENT_ID;
}

bool perf_header_add_record(struct perf_header *header, const struct perf_record *record)
{
    struct cursor body = cursor_over(record->body, header->big_endian);

    if (record->type == RECORD_ATTR) {
        struct span attr = cursor_span(&body, ATTR_FIELD(body, size));

        return add_event(header, attr, span_from(record->body, attr.size));
    }

    if (record->type == RECORD_BUILD_ID)
        return perf_header_add_build_id(header, record);
    if (record->type == RECORD_SIMPLEPERF_EVENT_ID)
        return add_simpleperf_ids(header, body);
    if (record->type == RECORD_FEATURE && header->is_pipe)
        return add_feature(header, cursor_u64(&body), span_from(record->body, sizeof(uint64_t)));

    if (record->type == RECORD_EVENT_UPDATE && cursor_u64(&body) == EVENT_UPDATE_NAME) {
        uint64_t position = number_map_get(&header->event_by_id, cursor_u64(&body));

        if (position)
            replace(&header->events.items[position - 1].name,
                    span_padded_string(span_from(record->body, body.position)));
    }
    return true;
}

/* The file */

bool perf_has_magic(struct span start)
{
    return span_starts_with(start, MAGIC, strlen(MAGIC)) ||
           span_starts_with(start, SWAPPED_MAGIC, strlen(SWAPPED_MAGIC));
}

bool perf_header_start(struct perf_header *header, struct span start, struct error *error)
{
    if (start.size == 0)
        return FAIL(error, "is empty");
    if (!perf_has_magic(start))
        return FAIL(error, "not a recording by perf record: it does not start with " MAGIC);

    struct cursor cursor = cursor_over(span_from(start, strlen(MAGIC)), start.data[0] != MAGIC[0]);

    header->big_endian = cursor.big_endian;
    header->is_pipe = cursor_u64(&cursor) == PERF_PIPE_HEADER_SIZE;
    return !cursor.failed || FAIL(error, "ends inside its header");
}

static struct span take_section(struct cursor *cursor, struct span file)
{
    uint64_t offset = cursor_u64(cursor);
    struct span section = span_part(file, offset, cursor_u64(cursor));

    return cursor->failed ? (struct span){0} : section;
}

static bool read_attrs(struct perf_header *header, struct span file, struct span table,
                       uint64_t entry_size)
{
    struct cursor entries = cursor_over(table, header->big_endian);
    size_t id_bytes = 0;

    while (cursor_left(&entries)) {
        struct span attr = cursor_span(&entries, entry_size - SECTION_SIZE);
        struct span ids = take_section(&entries, file);

        /* No two events share their IDs, so there cannot be more than the file holds. */
        id_bytes += ids.size;
        if (!ids.data || id_bytes > file.size || !add_event(header, attr, ids))
            return false;
    }
    return header->events.count > 0;
}

static bool read_features(struct perf_header *header, struct span file, const uint64_t *features,
                          size_t table_offset)
{
    struct cursor table = cursor_over(span_from(file, table_offset), header->big_endian);
    bool is_whole = true;

    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (features[feature / 64] >> feature % 64 & 1)
            is_whole &= add_feature(header, feature, take_section(&table, file));
    }
    return is_whole;
}

bool perf_header_read_file(struct perf_header *header, struct span file, struct span *data,
                           struct error *damage, struct error *error)
{
    struct cursor cursor = cursor_over(span_part(file, 0, FILE_HEADER_SIZE), header->big_endian);

    cursor_seek(&cursor, PERF_PIPE_HEADER_SIZE);

    uint64_t attr_size = cursor_u64(&cursor);
    struct span attrs = take_section(&cursor, file);
    uint64_t data_offset = cursor_u64(&cursor);
    uint64_t data_size = cursor_u64(&cursor);

    cursor_skip(&cursor, SECTION_SIZE);

    uint64_t features[FEATURE_COUNT / 64];

    for (size_t i = 0; i < COUNT_OF(features); i++)
        features[i] = cursor_u64(&cursor);

    /* A 32-bit big-endian perf has them in two words. There is always the host's name. */
    if (header->big_endian && !(uint32_t)features[0])
        features[0] >>= 32;
    header->is_folder = features[0] >> FEATURE_DIR_FORMAT & 1;

    if (cursor.failed || !read_attrs(header, file, attrs, attr_size) || data_offset > file.size)
        return FAIL(error, "its header is damaged or cut short");

    *data = span_from(file, data_offset);
    if (data_size == 0)
        error_set(damage, 0, "ends early: perf record was killed, or is still running");
    else if (data_size > data->size)
        error_set(damage, 0, "ends early: %llu bytes of its records are missing",
                  (unsigned long long)(data_size - data->size));
    else if (!read_features(header, file, features, data_offset + data_size))
        error_set(damage, 0,
                  "what follows its records, such as build IDs, is cut short or damaged");

    if (data_size && data_size < data->size)
        data->size = data_size;
    return true;
}
