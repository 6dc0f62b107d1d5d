#include "space/processes.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/sort.h"
#include "space/state.h"

#define MOST_PROCESSES 8192
#define MOST_EXITED 128
#define MOST_MAPPINGS ((size_t)1 << 20)

/* Each object maps its file, and the kernel allows us 65,530 mappings. */
#define MOST_OBJECTS 16384

/* A process that keeps loading libraries grows, though no other is opened. */
#define USES_BETWEEN_SWEEPS 16384

/* How long a stream that never waits may believe that a PID is unused. */
#define ABSENT_SECONDS 0.01

struct process {
    uint64_t last_use; /* first, for sorting */
    unsigned pid;
    struct space *space; /* or NULL */
    char *failure;

    unsigned epoch; /* when it was last sought */
    double sought_at;
};

static void close_process(struct process *process)
{
    space_close(take_pointer(&process->space));
    free(take_pointer(&process->failure));
}

void process_table_deinit(struct process_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        close_process(&table->items[i]);
    free(table->items);
    number_map_deinit(&table->by_pid);
}

/* Each space holds a descriptor. */
static size_t most_open(void)
{
    struct rlimit limit = {0};

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = MAX_OF(limit.rlim_cur, MIN_OF(limit.rlim_max, (rlim_t)2 * MOST_PROCESSES));
        setrlimit(RLIMIT_NOFILE, &limit);
        getrlimit(RLIMIT_NOFILE, &limit);
    }
    return MAX_OF(MIN_OF(limit.rlim_cur / 2, MOST_PROCESSES), 2);
}

struct room {
    size_t processes, exited, objects, mappings;
};

static bool take(size_t *room, size_t amount)
{
    bool fits = amount <= *room;

    *room -= MIN_OF(amount, *room);
    return fits;
}

static bool take_room(struct room *room, const struct space *space)
{
    bool is_gone = !space || space->is_lost || (space->live && !live_is_still_there(space->live));

    if (is_gone && !take(&room->exited, 1))
        return false;
    return take(&room->processes, 1) && (!space || (take(&room->objects, space->objects->count) &&
                                                    take(&room->mappings, space->mappings.count)));
}

/* Keeps the most recently used that fit, and leaves room for a quarter more. */
static void sweep(struct process_table *table)
{
    struct room room = {table->most_open / 4 * 3, MOST_EXITED, MOST_OBJECTS, MOST_MAPPINGS};
    size_t kept = 0;

    if (module_too_many_are_held(table->context))
        room.processes = table->count / 2;

    sort_by_key(table->items, table->count, sizeof *table->items);

    for (size_t i = table->count, closed = 0; i-- > 0;) {
        if (take_room(&room, table->items[i].space))
            continue;

        if (closed++ == 0)
            table->before_closing(table->argument);
        close_process(&table->items[i]);
    }

    number_map_clear(&table->by_pid);
    for (size_t i = 0; i < table->count; i++) {
        if (table->items[i].space || table->items[i].failure) {
            table->items[kept++] = table->items[i];
            number_map_put(&table->by_pid, table->items[i].pid, kept);
        }
    }

    table->count = kept;
    table->sweep_at = MIN_OF(kept + MAX_OF(kept / 4, MOST_EXITED), table->most_open);
}

static struct process *find_process(struct process_table *table, unsigned pid)
{
    if (++table->uses % (USES_BETWEEN_SWEEPS + 64 * table->sweep_at) == 0)
        sweep(table);

    uint64_t position = number_map_get(&table->by_pid, pid);

    if (position)
        return &table->items[position - 1];

    if (!table->most_open)
        table->most_open = most_open();
    if (table->count >= table->sweep_at || module_too_many_are_held(table->context))
        sweep(table);

    *ARRAY_PUSH(table) = (struct process){.pid = pid};
    number_map_put(&table->by_pid, pid, table->count);
    return &table->items[table->count - 1];
}

/* False for a process that is there, but runs a program that we may not read, or is another. */
static bool last_mappings_serve(const struct process *process)
{
    const struct live_process *live = process->space->live;

    return live->exited && (live_is_still_there(live) || !path_is_directory(live->tasks));
}

static void seek_again(struct process_table *table, struct process *process)
{
    double now = clock_seconds();
    struct error error;

    if (process->epoch == table->context->epoch && now < process->sought_at + ABSENT_SECONDS)
        return;

    process->epoch = table->context->epoch;
    process->sought_at = now;

    if (process->space && last_mappings_serve(process))
        return;
    if (process->space)
        table->before_closing(table->argument);

    close_process(process);
    process->space = space_open(table->context, &(struct space_request){process->pid}, &error);

    if (process->space)
        process->space->is_one_of_many = true;
    else
        process->failure = must_strdup(error.message);
}

struct space *process_table_space(struct process_table *table, unsigned pid, uint64_t address,
                                  struct error *error)
{
    struct process *process = find_process(table, pid);
    struct space *space = process->space;

    process->last_use = table->uses;

    /* The space would do this itself, but then it is too late to find that the PID is another's. */
    if (space && !space->is_lost) {
        if (!space_follow(space, false) && !mapping_table_find(&space->mappings, address))
            space_follow(space, true);
        if (!space->is_lost)
            return space;
        process->sought_at = 0;
    }

    seek_again(table, process);
    if (!process->space)
        error_set(error, 0, "%s", process->failure);
    return process->space;
}
