/*
 * What a log says of its processes' objects, on lines of their own: markup's module and mmap
 * elements, copies of /proc/PID/maps, the tables of gdb and eu-stack, perf's mmap events, and
 * systemd-coredump's build IDs. All zero knows nothing. Its texts last until it is trimmed.
 */
#pragma once

#include "base/map.h"
#include "logs/frame.h"

struct log_mappings {
    uint32_t process; /* it goes up wherever the log turns to another */
    struct text executable;

    struct {
        struct log_module *items;
        size_t count, capacity;
    } modules;
    struct {
        struct log_range *items;
        size_t count, capacity;
    } ranges;
    struct {
        struct range_link *items;
        size_t count, capacity;
    } links;
    struct number_map by_region;    /* the newest link of each part of each process, plus one */
    struct number_map code_by_name; /* a range's position, plus one */
    struct number_map by_number;    /* these two give a module's position, plus one */
    struct text_map by_name;
    struct arena strings;

    uint64_t line_number, table_pid;
    bool inside_table;
};

void log_mappings_deinit(struct log_mappings *modules);

/* True for a line that lists a mapping, and so holds no frame. */
bool log_mappings_read_line(struct log_mappings *modules, struct text line, unsigned keywords,
                            uint64_t number);

/* Adds what the lines so far say of the object that a frame names. */
void log_mappings_name(const struct log_mappings *modules, struct log_frame *frame);

/* Adds what a mapping says of the frame: one above it, or else one below. */
void log_mappings_place(const struct log_mappings *modules, uint32_t process, uint64_t line_number,
                        struct log_frame *frame);

/* Forgets everything if it has grown large, or is all about earlier processes. */
void log_mappings_trim(struct log_mappings *modules);
