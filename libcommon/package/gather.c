#include "package/gather.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/report.h"
#include "package/nested.h"
#include "package/operand.h"

enum state { WAITING, IN_USE, FINISHED };

struct gathering {
    const struct verify_settings *settings;
    struct package_options options;
    struct operand *operands;
    size_t count;

    pthread_mutex_t lock;
    pthread_cond_t released;
    enum state *states;
    size_t first_unfinished;

    uint64_t total;
    _Atomic uint64_t done;
};

static void add_progress(void *context, uint64_t bytes)
{
    struct gathering *gathering = context;
    uint64_t done = atomic_fetch_add(&gathering->done, bytes) + bytes;

    report_progress("reading", MIN_OF(done, gathering->total), gathering->total);
}

/* The earliest goes first, so no more packages are open than there are workers. */
static bool acquire(struct gathering *gathering, size_t *which)
{
    pthread_mutex_lock(&gathering->lock);

    for (;;) {
        while (gathering->first_unfinished < gathering->count &&
               gathering->states[gathering->first_unfinished] == FINISHED)
            gathering->first_unfinished++;

        *which = gathering->first_unfinished;
        while (*which < gathering->count && gathering->states[*which] != WAITING)
            ++*which;

        if (*which < gathering->count || gathering->first_unfinished == gathering->count)
            break;
        pthread_cond_wait(&gathering->released, &gathering->lock);
    }

    if (*which < gathering->count)
        gathering->states[*which] = IN_USE;

    pthread_mutex_unlock(&gathering->lock);
    return *which < gathering->count;
}

static void release(struct gathering *gathering, size_t which, enum state state)
{
    pthread_mutex_lock(&gathering->lock);
    gathering->states[which] = state;
    pthread_cond_broadcast(&gathering->released);
    pthread_mutex_unlock(&gathering->lock);
}

static void work(void *context, size_t item, unsigned worker)
{
    struct gathering *gathering = context;
    struct taken_file file;
    size_t which;

    (void)item;
    (void)worker;

    while (acquire(gathering, &which)) {
        bool taken = operand_take(&gathering->operands[which], &gathering->options,
                                  gathering->settings, &file);

        release(gathering, which, taken ? WAITING : FINISHED);
        if (taken)
            taken_file_examine(&file, gathering->settings);
    }
}

struct operand_list {
    struct operand *items;
    size_t count, capacity;
};

/* A package counts once, though a folder, a link in it and a .changes file may all lead to it. */
static bool is_new(struct text_map *seen, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);

    return (*text_map_insert(seen, text_of(real ? real : path)))++ == 0;
}

static void list_operands(struct package_set *set, const struct string_list *names,
                          struct operand_list *operands)
{
    CLEANUP(text_map_deinit) struct text_map seen = {0};
    struct string_list *found = &set->found_operands;

    for (size_t i = 0; i < names->count; i++)
        is_new(&seen, names->items[i]);

    for (size_t i = 0, next = 0; i < names->count; i++) {
        operand_init(ARRAY_PUSH(operands), names->items[i], found);

        for (; next < found->count; next++) {
            if (is_new(&seen, found->items[next]))
                operand_init(ARRAY_PUSH(operands), found->items[next], found);
        }
    }
}

static void add_to_set(struct package_set *set, struct operand *operand)
{
    bool is_loose = !operand_is_root(operand);

    check_nested_archives(operand, is_loose);

    for (size_t i = 0; i < operand->members.count; i++) {
        operand->members.items[i]->is_loose = is_loose;
        set_add(set, operand->members.items[i]);
    }

    set->incomplete |= operand->incomplete;
    operand_deinit(operand);
}

void gather_operands(struct package_set *set, const struct string_list *names)
{
    struct operand_list operands = {0};

    list_operands(set, names, &operands);

    AUTO_FREE enum state *states = must_calloc(operands.count, sizeof *states);
    unsigned jobs = parallel_jobs();
    size_t open_at_once = MAX_OF(MIN_OF(operands.count, jobs), 1);
    struct gathering gathering = {
        .settings = set->settings,
        .options = {set->settings->max_unpacked,
                    {jobs, UNPACKING_MEMORY / open_at_once},
                    add_progress,
                    &gathering},
        .operands = operands.items,
        .count = operands.count,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .released = PTHREAD_COND_INITIALIZER,
        .states = states,
    };

    for (size_t i = 0; i < operands.count; i++)
        gathering.total += operands.items[i].size;

    parallel_for(jobs, work, &gathering);
    report_progress_end();

    for (size_t i = 0; i < operands.count; i++)
        add_to_set(set, &operands.items[i]);
    free(operands.items);
}
