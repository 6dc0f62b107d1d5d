/*
 * Reads the lines in which a log lists what a process had loaded: markup's module and mmap
 * elements, copies of /proc/PID/maps, the tables of gdb and eu-stack, perf's mmap events, and
 * systemd-coredump's build IDs. All zero is empty. Its texts last until log_mappings_trim().
 */
#pragma once

#include "base/map.h"
#include "logs/frame.h"
#include "space/mapping_table.h"

/* A mapping, or with no size, a module that the log has declared. */
struct log_range {
    uint64_t start, size;
    uint64_t number; /* what a frame at `start` would give, as one of `number_kinds` */
    uint8_t number_kinds;
    bool size_is_known; /* it is the whole segment, so its size tells one build from another */

    struct text name, build_id;
    uint32_t process;
    uint32_t older_of_name; /* the previous code mapping of this name, plus one */
};

/* A point in the log. */
struct log_position {
    uint32_t process;     /* it goes up wherever the log turns to another process */
    uint32_t range_count; /* how many mappings were listed before this point */
};

/* The mappings that were passed on the way to a position. A mapping's tag indexes `ranges`. */
struct log_view {
    struct log_position position;
    struct mapping_table table;
};

struct log_mappings {
    uint32_t process;
    struct text executable;

    struct {
        struct log_range *items;
        size_t count, capacity;
    } ranges;
    struct log_view above;

    /* These give a position in `ranges`, plus one. */
    struct number_map code_by_name, module_by_id, module_by_name;
    struct arena strings;

    uint64_t table_pid;
    bool inside_table; /* of eu-stack -l */
};

void log_mappings_deinit(struct log_mappings *mappings);

/* True for a line that lists a mapping, and so holds no frame. */
bool log_mappings_read_line(struct log_mappings *mappings, struct text line, unsigned keywords);

/* Adds the build ID and the path that earlier lines gave for the frame's object. */
void log_mappings_name(const struct log_mappings *mappings, struct log_frame *frame);

/* Takes a position plus one. NULL for 0, and for a range of another process. */
struct log_range *log_range_at(const struct log_mappings *mappings, uint32_t process,
                               size_t number);

/* The process's latest mapping of code from a file of this name, or NULL. */
const struct log_range *log_code_named(const struct log_mappings *mappings, uint32_t process,
                                       struct text path);

struct log_entries;

/* Gives each frame that has only an address the object and offset of the log's nearest mapping. */
void log_apply_mappings(struct log_mappings *mappings, struct log_entries *entries);

/* Call it after each batch. Forgets everything if it is too large, or is of earlier processes. */
void log_mappings_trim(struct log_mappings *mappings);
