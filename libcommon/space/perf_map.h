/*
 * The names that a JIT compiler gives its code in /tmp/perf-PID.map: lines of "START SIZE NAME".
 * Where entries overlap, the later one wins. All zero is an empty map.
 */
#pragma once

#include "base/steps.h"
#include "context/context.h"
#include "index/answer.h"
#include "space/live.h"

struct perf_map {
    struct {
        struct perf_map_entry *items;
        size_t count, capacity;
    } entries;
    struct arena names;
    struct step_list steps; /* each value is an entry's number plus one */
    size_t entries_in_steps;

    char *path; /* as the process knows it; NULL until the process has been noted */
    struct live_facts facts;
    uint64_t inode, bytes_read;
    bool refused;
};

void perf_map_deinit(struct perf_map *map);

/* Adds the whole lines, and returns their size: a last one without its newline is being written. */
uint64_t perf_map_add_lines(struct perf_map *map, struct line_reader *reader);

/* Reads a copy that was saved. One with no entries is refused. */
bool perf_map_read_saved(struct perf_map *map, struct line_reader *reader, struct error *error);

/* Learns whose map to read, which can be done only while the process lives. */
void perf_map_note_process(struct perf_map *map, const struct live_process *process);

/* Reads what the process has added since the last call. A file that cannot be trusted is not read.
 */
void perf_map_follow(struct perf_map *map, const struct live_process *process);

/* For a process that is gone: reads its map from where --search says, or else from /tmp. */
void perf_map_read_left_by(struct perf_map *map, const struct settings *settings, uint32_t pid);

/* The name is borrowed until the map next changes. */
bool perf_map_find(const struct perf_map *map, uint64_t address, struct index_symbol *symbol);
