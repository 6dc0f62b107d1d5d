/*
 * Questions about many objects, on their way to being answered. Those that are waiting are answered
 * together, on all cores and object by object, and printed in the order they came.
 */
#pragma once

#include "cli/batch.h"
#include "elf-sym/answer.h"
#include "process/space.h"

/* Any part may be missing. It has an index, or a JIT symbol, or an error. */
struct question {
    struct index *index;
    const char *path, *build_id; /* these and the thread must last until it is answered */
    const struct core_thread *thread;
    const char *error;
    struct text jit_name;
    uint64_t jit_start;

    uint64_t address, vaddr, offset; /* as they are shown */
    bool has_address, has_vaddr, has_offset;
    uint8_t adjustment; /* what to take off before looking up */
};

struct queue {
    struct table table; /* the caller sets it up */
    struct registry registry;
    struct space *space; /* or NULL */

    struct batch batch;
    struct answer_worker *workers;
    struct {
        struct question *items;
        size_t count, capacity;
    } questions;
    struct {
        struct index_use *items;
        size_t count, capacity;
    } uses;
    struct number_map use_by_index; /* positions plus one */
    struct arena strings;
};

/* Opens the address space that the options name, if any. The queue must not move afterwards. */
void queue_init(struct queue *queue);
void queue_deinit(struct queue *queue);

/* Copies the error and the JIT name. */
void queue_add(struct queue *queue, const struct question *question);

/* A copy that lasts until the next question that is added has been answered. */
const char *queue_keep(struct queue *queue, struct text text);

/* Adds the question about a run-time address of the queue's space. `thread` may be NULL. */
void queue_add_address(struct queue *queue, uint64_t address, uint8_t adjustment,
                       const struct core_thread *thread);

/* Adds an input's question, or fails when the input cannot be understood. */
typedef bool queue_asker(struct queue *queue, const struct input_item *item, uint8_t adjustment,
                         struct error *error);

/* Answers all the inputs. */
void queue_run(struct queue *queue, struct input *input, queue_asker *ask);

/* Prints the answers that are waiting. It takes a struct queue. */
void queue_drain(void *context);
