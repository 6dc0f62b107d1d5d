/*
 * What a log has said about its process's objects, on lines of their own: markup's module and mmap
 * elements, the table of eu-stack -l, and systemd-coredump's build IDs and executable. All zero
 * knows nothing.
 */
#pragma once

#include "base/map.h"
#include "logs/frame.h"

struct log_modules {
    struct {
        struct log_module *items;
        size_t count, capacity;
    } modules;
    struct {
        struct log_range *items;
        size_t count, capacity;
    } ranges;
    struct number_map by_number; /* these two give a module's position, plus one */
    struct text_map by_name;
    struct arena strings;

    char *executable;
    uint64_t table_pid;
    bool inside_table;
};

void log_modules_deinit(struct log_modules *modules);
void log_modules_read_line(struct log_modules *modules, struct text line);

/* Adds what is known of a frame's object. The texts last until the next line is read. */
void log_modules_complete(const struct log_modules *modules, struct log_frame *frame);
