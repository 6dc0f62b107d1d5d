#include "package/gather.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/report.h"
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

static bool is_laid_out_as_root(const struct operand *operand)
{
    for (size_t i = 0; i < operand->members.count; i++) {
        const struct member *member = operand->members.items[i];
        struct text path = text_of(member->package ? member->path : NULL);

        if (text_starts_with(path, "usr/") || text_starts_with(path, "opt/"))
            return true;
    }
    return false;
}

void gather_operands(struct package_set *set, const struct string_list *names,
                     const struct verify_settings *settings)
{
    AUTO_FREE struct operand *operands = must_calloc(names->count, sizeof *operands);
    AUTO_FREE enum state *states = must_calloc(names->count, sizeof *states);
    unsigned jobs = parallel_jobs();
    size_t open_at_once = MAX_OF(MIN_OF(names->count, jobs), 1);
    struct gathering gathering = {
        .settings = settings,
        .options = {settings->max_unpacked, jobs, UNPACKING_MEMORY / open_at_once, add_progress,
                    &gathering},
        .operands = operands,
        .count = names->count,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .released = PTHREAD_COND_INITIALIZER,
        .states = states,
    };

    for (size_t i = 0; i < names->count; i++) {
        operand_init(&operands[i], names->items[i]);
        gathering.total += operands[i].size;
    }

    parallel_for(jobs, work, &gathering);
    report_progress_end();

    for (size_t i = 0; i < names->count; i++) {
        bool is_loose = !is_laid_out_as_root(&operands[i]);

        for (size_t j = 0; j < operands[i].members.count; j++) {
            operands[i].members.items[j]->is_loose = is_loose;
            set_add(set, operands[i].members.items[j]);
        }

        set->incomplete |= operands[i].incomplete;
        operand_deinit(&operands[i]);
    }
}
