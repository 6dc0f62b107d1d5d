/*
 * A cache line takes as long to pass between processors as a walk takes. So the threads share only
 * chunks of many stacks, each packed in arrays, and the jobs themselves stay with this thread.
 */
#include "profile/walk_pool.h"

#include <stdlib.h>

#define CHUNK_SIZE 64
#define CHUNK_COUNT 16
#define RING_SIZE ((size_t)CHUNK_SIZE * CHUNK_COUNT)

#define LINES_FETCHED 24

struct slot {
    struct stack_job job;
    bool is_finished;
    uint64_t previous;   /* its process's job before this one, counted from 1; or 0 */
    uint64_t running_ns; /* the witness's, at its sample */
    struct record_block *block;
};

/* It belongs to the helper that has taken it, until that sets `is_walked`. */
struct chunk {
    _Alignas(CACHE_LINE_SIZE) struct copied_stack copies[CHUNK_SIZE]; /* no space: no walk */

    _Alignas(CACHE_LINE_SIZE) atomic_bool is_walked;
    struct walked_frames walked;
    struct short_walk results[CHUNK_SIZE];
};

enum chunk_state { CHUNK_HELD, CHUNK_OFFERED, CHUNK_WALKED };

struct walk_pool {
    struct chunk chunks[CHUNK_COUNT];

    /* A bit for each chunk that a helper may take, and the position of the newest. */
    _Alignas(CACHE_LINE_SIZE) atomic_uint offered, newest;

    _Alignas(CACHE_LINE_SIZE) struct stack_maker *maker;
    struct short_walker *walkers[CREW_MOST_HELPERS]; /* each member's, or NULL */

    /* The rest is this thread's alone. Jobs are numbered from 0. */
    _Alignas(CACHE_LINE_SIZE) struct slot ring[RING_SIZE];
    enum chunk_state states[CHUNK_COUNT]; /* as far as it knows */
    uint64_t added, received;
    struct short_walker *own_walker; /* for the jobs that no helper got to */
    struct walked_frames own_walked;
    struct crew *crew;
    void (*receive)(void *argument, struct stack_job *job);
    void *argument;
};

/* Inlined, since gcc drops a call of a function that only prefetches. */
static inline __attribute__((always_inline)) void fetch_start(const void *bytes, size_t size)
{
    for (size_t line = 0; line < LINES_FETCHED && line * CACHE_LINE_SIZE < size; line++)
        __builtin_prefetch((const char *)bytes + line * CACHE_LINE_SIZE);
}

/* The helpers */

static void walk_chunk(struct chunk *chunk, struct short_walker *walker)
{
    struct walked_frames walked = chunk->walked;

    fetch_start(chunk->copies, sizeof chunk->copies);
    walked_frames_clear(&walked);

    for (size_t i = 0; i < CHUNK_SIZE; i++) {
        if (chunk->copies[i].space)
            chunk->results[i] =
                short_walker_walk(walker, &chunk->copies[i], CHUNK_SIZE - i, &walked);
    }

    chunk->walked = walked;
    atomic_store_explicit(&chunk->is_walked, true, memory_order_release);
}

/* It takes the newest, while the pool's own thread takes the oldest. So neither often waits. */
bool walk_pool_help(struct walk_pool *pool, unsigned member)
{
    unsigned newest = pool->newest;

    for (unsigned age = 0; age < CHUNK_COUNT && pool->offered; age++) {
        unsigned position = (newest - age) % CHUNK_COUNT;
        unsigned bit = 1U << position;

        if (pool->offered & bit && atomic_fetch_and(&pool->offered, ~bit) & bit) {
            if (!pool->walkers[member])
                pool->walkers[member] = short_walker_create(&pool->maker->user.known);
            walk_chunk(&pool->chunks[position], pool->walkers[member]);
            return true;
        }
    }
    return false;
}

/* The pool's own thread */

struct walk_pool *walk_pool_create(struct stack_maker *maker, struct crew *crew,
                                   void (*receive)(void *argument, struct stack_job *job),
                                   void *argument)
{
    struct walk_pool *pool = must_calloc_lines(sizeof *pool);

    pool->maker = maker;
    pool->own_walker = short_walker_create(&maker->user.known);
    pool->crew = crew;
    pool->receive = receive;
    pool->argument = argument;
    return pool;
}

void walk_pool_close(struct walk_pool *pool)
{
    if (!pool)
        return;

    for (size_t i = 0; i < RING_SIZE; i++)
        free(pool->ring[i].job.frames.items);
    for (size_t i = 0; i < CHUNK_COUNT; i++)
        walked_frames_deinit(&pool->chunks[i].walked);
    for (size_t i = 0; i < CREW_MOST_HELPERS; i++)
        free(pool->walkers[i]);
    walked_frames_deinit(&pool->own_walked);
    free(pool->own_walker);
    free(pool);
}

static unsigned chunk_of(uint64_t job)
{
    return job / CHUNK_SIZE % CHUNK_COUNT;
}

static void offer(struct walk_pool *pool, unsigned position)
{
    pool->states[position] = CHUNK_OFFERED;
    pool->offered |= 1U << position;
}

/* Takes back a chunk that was offered, or else waits for the helper that has it. */
static void take_back(struct walk_pool *pool, unsigned position)
{
    struct chunk *chunk = &pool->chunks[position];
    struct walked_frames *walked = &chunk->walked;
    unsigned bit = 1U << position;

    if (!chunk->is_walked && atomic_fetch_and(&pool->offered, ~bit) & bit) {
        pool->states[position] = CHUNK_HELD;
        return;
    }

    for (size_t tries = 0; !chunk->is_walked; tries++)
        crew_wait(tries);

    fetch_start(chunk->results, sizeof chunk->results);
    fetch_start(walked->frames.items, walked->frames.count * sizeof *walked->frames.items);
    fetch_start(walked->outer.items, walked->outer.count * sizeof *walked->outer.items);
    fetch_start(walked->new_sites.items, walked->new_sites.count * sizeof(struct new_site));

    atomic_store_explicit(&chunk->is_walked, false, memory_order_relaxed);
    pool->states[position] = CHUNK_WALKED;
}

static void finish_walk(struct walk_pool *pool, uint64_t number, struct stack_job *job)
{
    struct chunk *chunk = &pool->chunks[chunk_of(number)];
    size_t at = number % CHUNK_SIZE;

    if (pool->states[chunk_of(number)] == CHUNK_WALKED) {
        stack_finish_walk(pool->maker, job, &chunk->results[at], &chunk->walked);
        return;
    }

    struct walked_frames *walked = &pool->own_walked;
    size_t count = MIN_OF(CHUNK_SIZE - at, pool->added - number);

    walked_frames_clear(walked);

    struct short_walk walk = short_walker_walk(pool->own_walker, &chunk->copies[at], count, walked);

    stack_finish_walk(pool->maker, job, &walk, walked);

    /* One that is finished early outlasts the next walk. */
    if (number >= pool->received)
        stack_job_copy_outer(job);
}

static void finish(struct walk_pool *pool, uint64_t number)
{
    struct slot *slot = &pool->ring[number % RING_SIZE];
    struct witness *witness = space_witness(slot->job.copy.space);
    uint64_t now_ns = witness->running_ns;

    witness->running_ns = slot->running_ns;
    if (slot->job.needs_walk)
        finish_walk(pool, number, &slot->job);
    stack_finish(pool->maker, &slot->job);
    witness->running_ns = now_ns;

    perf_record_release(&(struct perf_record){.block = slot->block});
    slot->is_finished = true;
}

static void receive_oldest(struct walk_pool *pool)
{
    uint64_t number = pool->received++;
    struct slot *slot = &pool->ring[number % RING_SIZE];

    if (pool->states[chunk_of(number)] == CHUNK_OFFERED)
        take_back(pool, chunk_of(number));
    if (!slot->is_finished)
        finish(pool, number);
    pool->receive(pool->argument, &slot->job);
}

/* One chunk is kept spare, so that the jobs of two rounds never share one. */
struct stack_job *walk_pool_next(struct walk_pool *pool)
{
    if (pool->added - pool->received == RING_SIZE - CHUNK_SIZE)
        receive_oldest(pool);
    return &pool->ring[pool->added % RING_SIZE].job;
}

/* The latest jobs are the likeliest to be settled, so a chunk is offered when the next is full. */
static void offer_last_but_one(struct walk_pool *pool)
{
    if (!pool->crew->most || pool->added - pool->received < (size_t)2 * CHUNK_SIZE)
        return;

    unsigned position = chunk_of(pool->added - (size_t)2 * CHUNK_SIZE);

    atomic_store_explicit(&pool->newest, position, memory_order_relaxed);
    offer(pool, position);
    if (pool->offered != 1U << position)
        crew_call(pool->crew, CREW_MOST_HELPERS);
}

void walk_pool_add(struct walk_pool *pool, const struct perf_record *record, uint64_t *last_job)
{
    uint64_t number = pool->added++;
    struct slot *slot = &pool->ring[number % RING_SIZE];

    perf_record_hold(record);
    slot->block = record->block;
    slot->is_finished = false;
    slot->running_ns = space_witness(slot->job.copy.space)->running_ns;
    slot->previous = *last_job;
    *last_job = pool->added;

    pool->states[chunk_of(number)] = CHUNK_HELD;
    pool->chunks[chunk_of(number)].copies[number % CHUNK_SIZE] =
        slot->job.needs_walk ? slot->job.copy : (struct copied_stack){0};
    if (pool->added % CHUNK_SIZE == 0)
        offer_last_but_one(pool);
}

static void finish_early(struct walk_pool *pool, uint64_t number)
{
    unsigned position = chunk_of(number);
    bool was_offered = pool->states[position] == CHUNK_OFFERED;

    if (was_offered)
        take_back(pool, position);

    finish(pool, number);
    pool->chunks[position].copies[number % CHUNK_SIZE] = (struct copied_stack){0};
    if (was_offered && pool->states[position] == CHUNK_HELD)
        offer(pool, position);
}

void walk_pool_settle(struct walk_pool *pool, uint64_t last_job)
{
    while (last_job > pool->received && !pool->ring[(last_job - 1) % RING_SIZE].is_finished) {
        finish_early(pool, last_job - 1);
        last_job = pool->ring[(last_job - 1) % RING_SIZE].previous;
    }
}

void walk_pool_drain(struct walk_pool *pool)
{
    while (pool->received < pool->added)
        receive_oldest(pool);
}
