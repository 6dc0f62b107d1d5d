#include "profile/walk_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "base/parallel.h"
#include "base/report.h"

#define RING_SIZE 1024
#define CHUNK_SIZE 16

/* Waking a thread takes as long as several walks. */
#define WORTH_WAKING 192

/* Beyond these, the reading thread cannot keep them busy. */
#define MOST_HELPERS 7

#define FETCH_DISTANCE ((uint64_t)3)
#define MOST_SPINS 20000

enum slot_state { SLOT_IDLE, SLOT_OFFERED, SLOT_TAKEN };

struct slot {
    _Alignas(CACHE_LINE_SIZE) atomic_uint state;
    bool is_finished;
    uint64_t previous;   /* its process's job before this one, counted from 1; or 0 */
    uint64_t running_ns; /* the witness's, at its sample */
    struct record_block *block;
    struct stack_job job;
};

/* Jobs are numbered from 0: received <= offered <= added, and claimed <= offered. */
struct walk_pool {
    struct slot ring[RING_SIZE];
    uint64_t added, received;

    struct stack_maker *maker;
    void (*receive)(void *argument, struct stack_job *job);
    void *argument;
    struct site_cache *own_cache; /* for when this thread helps; or NULL */

    struct helper *helpers[MOST_HELPERS];
    size_t helper_count, most_helpers;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    atomic_uint sleepers;
    bool is_closing;
    _Atomic uint64_t offered, claimed;
};

/* Any thread */

static bool take(struct slot *slot, enum slot_state state)
{
    unsigned expected = SLOT_OFFERED;

    return atomic_compare_exchange_strong(&slot->state, &expected, state);
}

/* It takes each job one turn early, to fetch its stack. */
static void walk_chunk(struct walk_pool *pool, uint64_t first, struct site_cache *cache)
{
    const char *chunk = (const char *)&pool->ring[first % RING_SIZE];
    struct slot *current = NULL;

    for (size_t offset = 0; offset < CHUNK_SIZE * sizeof *current; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(chunk + offset, 1);

    for (uint64_t number = first; number <= first + CHUNK_SIZE; number++) {
        struct slot *next = number < first + CHUNK_SIZE ? &pool->ring[number % RING_SIZE] : NULL;

        if (next && !take(next, SLOT_TAKEN))
            continue;

        if (current) {
            stack_try_walk(cache, &current->job,
                           next ? stack_job_input(&next->job) : (struct span){0});
            atomic_store_explicit(&current->state, SLOT_IDLE, memory_order_release);
        }
        current = next;
    }
}

static bool walk_some(struct walk_pool *pool, struct site_cache *cache)
{
    uint64_t first = pool->claimed;

    while (first < pool->offered) {
        if (atomic_compare_exchange_weak(&pool->claimed, &first, first + CHUNK_SIZE)) {
            walk_chunk(pool, first, cache);
            return true;
        }
    }
    return false;
}

static void help(void *argument)
{
    struct walk_pool *pool = argument;
    AUTO_FREE struct site_cache *cache = stack_cache_for_thread(pool->maker);

    for (bool is_closing = false; !is_closing;) {
        while (walk_some(pool, cache))
            continue;

        pthread_mutex_lock(&pool->lock);
        pool->sleepers++;
        if (!pool->is_closing)
            pthread_cond_wait(&pool->has_work, &pool->lock);
        pool->sleepers--;
        is_closing = pool->is_closing;
        pthread_mutex_unlock(&pool->lock);
    }
}

/* The reading thread */

struct walk_pool *walk_pool_create(struct stack_maker *maker,
                                   void (*receive)(void *argument, struct stack_job *job),
                                   void *argument)
{
    struct walk_pool *pool = aligned_alloc(CACHE_LINE_SIZE, sizeof *pool);

    if (!pool)
        report_out_of_memory();

    memset(pool, 0, sizeof *pool);
    pool->maker = maker;
    pool->receive = receive;
    pool->argument = argument;
    pool->most_helpers = MIN_OF(parallel_jobs() - 1, MOST_HELPERS);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    return pool;
}

void walk_pool_close(struct walk_pool *pool)
{
    if (!pool)
        return;

    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);

    for (size_t i = 0; i < pool->helper_count; i++)
        helper_join(pool->helpers[i]);
    for (size_t i = 0; i < RING_SIZE; i++)
        stack_job_deinit(&pool->ring[i].job);

    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool->own_cache);
    free(pool);
}

static void call_for_help(struct walk_pool *pool)
{
    if (pool->sleepers) {
        pthread_cond_signal(&pool->has_work);
    } else if (pool->helper_count < pool->most_helpers) {
        pool->helpers[pool->helper_count] = helper_start(help, pool);
        if (pool->helpers[pool->helper_count])
            pool->helper_count++;
        else
            pool->most_helpers = pool->helper_count;
    }
}

static void finish(struct walk_pool *pool, struct slot *slot, struct span next)
{
    if (slot->is_finished)
        return;

    /* A walk takes microseconds, unless its thread has lost its processor. */
    for (size_t tries = 0; slot->state != SLOT_IDLE && !take(slot, SLOT_IDLE); tries++) {
        if (tries > MOST_SPINS)
            nanosleep(&(struct timespec){0, 1000}, NULL);
    }

    struct witness *witness = space_witness(slot->job.start.space);
    uint64_t now_ns = witness->running_ns;

    witness->running_ns = slot->running_ns;
    stack_finish(pool->maker, &slot->job, next);
    witness->running_ns = now_ns;

    perf_record_release(&(struct perf_record){.block = slot->block});
    slot->is_finished = true;
}

/* Inlined, since gcc drops a call of a function that only prefetches. */
static inline __attribute__((always_inline)) void fetch_results(const struct walk_pool *pool)
{
    const struct slot *later = &pool->ring[(pool->received + 2 * FETCH_DISTANCE) % RING_SIZE];
    const struct slot *sooner = &pool->ring[(pool->received + FETCH_DISTANCE) % RING_SIZE];

    for (size_t offset = 0; offset < sizeof *later; offset += CACHE_LINE_SIZE)
        __builtin_prefetch((const char *)later + offset, 1);
    if (sooner->state != SLOT_IDLE)
        return;

    __builtin_prefetch(sooner->job.frames.items);
    if (sooner->job.new_sites.count)
        __builtin_prefetch(sooner->job.new_sites.items);
    for (size_t i = 0; i < sooner->job.outer.count; i += CACHE_LINE_SIZE / sizeof(uint32_t))
        __builtin_prefetch(sooner->job.outer.items + i);
}

static void receive_oldest(struct walk_pool *pool)
{
    struct slot *slot = &pool->ring[pool->received % RING_SIZE];

    if (pool->helper_count)
        fetch_results(pool);

    /* Where the helpers are behind, it is better to join them than to wait on their heels. */
    while (pool->helper_count && slot->state != SLOT_IDLE) {
        if (!pool->own_cache)
            pool->own_cache = stack_cache_for_thread(pool->maker);
        if (!walk_some(pool, pool->own_cache))
            break;
    }

    const struct slot *next = &pool->ring[(pool->received + 1) % RING_SIZE];

    finish(pool, slot,
           pool->helper_count || next->is_finished ? (struct span){0}
                                                   : stack_job_input(&next->job));
    pool->received++;
    pool->receive(pool->argument, &slot->job);
}

struct stack_job *walk_pool_next(struct walk_pool *pool)
{
    if (pool->added - pool->received == RING_SIZE)
        receive_oldest(pool);
    return &pool->ring[pool->added % RING_SIZE].job;
}

void walk_pool_add(struct walk_pool *pool, const struct perf_record *record, uint64_t *last_job)
{
    struct slot *slot = &pool->ring[pool->added++ % RING_SIZE];

    perf_record_hold(record);
    slot->block = record->block;
    slot->is_finished = false;
    slot->running_ns = space_witness(slot->job.start.space)->running_ns;
    slot->previous = *last_job;
    *last_job = pool->added;

    if (slot->job.needs_walk)
        atomic_store_explicit(&slot->state, SLOT_OFFERED, memory_order_release);
    if (pool->added % CHUNK_SIZE || !pool->most_helpers)
        return;

    pool->offered = pool->added;
    if (pool->added - pool->claimed >= WORTH_WAKING)
        call_for_help(pool);
}

void walk_pool_settle(struct walk_pool *pool, uint64_t last_job)
{
    while (last_job > pool->received) {
        struct slot *slot = &pool->ring[(last_job - 1) % RING_SIZE];

        if (slot->is_finished)
            return;
        finish(pool, slot, (struct span){0});
        last_job = slot->previous;
    }
}

void walk_pool_drain(struct walk_pool *pool)
{
    while (pool->received < pool->added)
        receive_oldest(pool);
}
