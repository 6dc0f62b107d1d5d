/*
 * What a recording says of itself: its events, its machine and its build IDs. A file has all of it
 * around the data; a pipe sends it as records. The header owns its strings. All zero is empty.
 */
#pragma once

#include "base/map.h"
#include "profile/perf_stream.h"
#include "profile/simpleperf.h"

#define PERF_PIPE_HEADER_SIZE 16
#define KERNEL_MAPPING_NAME "[kernel.kallsyms]"
#define OFF_CPU_EVENT "offcpu-time"

struct perf_event {
    char *name;
    uint32_t type;
    uint64_t config;

    bool is_dummy;   /* it only tracks mappings and tasks */
    bool is_precise; /* the processor itself notes a sample's address */
    bool is_probe, is_inherited;
    bool has_own_clock, is_monotonic; /* by perf record -k */

    uint64_t sample_type, read_format, branch_sample_type, user_registers;
    uint64_t period;    /* for a sample that does not say */
    unsigned max_stack; /* where the kernel cuts a call chain */
    bool sample_id_all;
};

struct perf_header {
    bool big_endian, is_pipe, is_folder, is_of_simpleperf;
    bool has_switches; /* records of when each thread left a processor and came back */

    struct {
        struct perf_event *items;
        size_t count, capacity;
    } events;
    struct number_map event_by_id; /* positions in `events`, plus one */

    char *host, *release, *machine; /* as uname gives them; or NULL */

    struct text_map build_ids_by_path; /* positions in `build_ids`, plus one */
    struct {
        struct string_list *items;
        size_t count, capacity;
    } build_ids;

    struct simpleperf_files listed;
};

void perf_header_deinit(struct perf_header *header);

bool perf_has_magic(struct span start);

/* Reads the first PERF_PIPE_HEADER_SIZE bytes. Errors here give only a cause. */
bool perf_header_start(struct perf_header *header, struct span start, struct error *error);

/*
 * Reads the rest from a whole file, and finds its records. What leaves them readable is no failure,
 * and is told in `damage`.
 */
bool perf_header_read_file(struct perf_header *header, struct span file, struct span *data,
                           struct error *damage, struct error *error);

/* Takes in a record of perf's own. False when it is malformed. */
bool perf_header_add_record(struct perf_header *header, const struct perf_record *record);

/* True for the kinds of record that do so. */
bool perf_record_changes_header(const struct perf_record *record);

/* The same, for one of a build ID. */
bool perf_header_add_build_id(struct perf_header *header, const struct perf_record *record);

/* The path that a build-ID record is about. */
struct text perf_build_id_path(const struct perf_record *record);

/* NULL when there is none. Containers may give one path several. */
const struct string_list *perf_header_build_ids(const struct perf_header *header, struct text path);

/* "cpu-clock" is also the name of "cpu-clock:u" and of "cpu-clock/freq=99/". */
bool perf_event_is_named(const char *full_name, const char *name);

/* Of perf record --off-cpu. */
bool perf_event_is_off_cpu(const struct perf_event *event);

/* True when its periods are nanoseconds. */
bool perf_event_counts_time(const struct perf_event *event);
