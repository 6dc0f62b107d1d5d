/*
 * Questions about many objects, on their way to being answered. Those that are waiting are answered
 * together, on all cores and object by object, and printed in the order they came.
 */
#pragma once

#include "cli/batch.h"
#include "elf-sym/answer.h"
#include "space/symbolize.h"

struct queue;
struct question;

/* Finds a question's module, and the place in it. The queue takes over the hold that it returns. */
typedef struct module *module_finder(struct queue *queue, struct question *question,
                                     struct error *error);

/* Any part may be missing. It has a way to find its module, or an error. */
struct question {
    struct code_address code;
    module_finder *find_module; /* called again after a download that it had to wait for */
    struct space *space;
    const char *path, *build_id; /* these and the thread must last until it is answered */
    const struct thread *thread;
    const char *error;

    unsigned pid;
    bool has_address, has_pid;
    bool is_typed; /* on the command line */
};

struct queue {
    struct table table;  /* the caller sets it up */
    struct space *space; /* or NULL */

    struct batch batch;
    struct answer_worker *workers;
    struct {
        struct question *items;
        size_t count, capacity;
    } questions;
    struct code_batch modules;
    struct arena strings;
    bool awaits_downloads;
};

/* Opens the address space that the options name, if any. The queue must not move afterwards. */
void queue_init(struct queue *queue);
void queue_deinit(struct queue *queue);

/* Copies the error. */
void queue_add(struct queue *queue, const struct question *question);

/* A copy that lasts until the next question that is added has been answered. */
const char *queue_keep(struct queue *queue, struct text text);

/* Adds one that has only a space and an address in it. */
void queue_locate_and_add(struct queue *queue, struct question *question);

/* Adds the question about a run-time address of the queue's space. `thread` may be NULL. */
void queue_add_address(struct queue *queue, uint64_t address, bool is_return_address,
                       const struct thread *thread);

/* Adds an input's question, or fails when the input cannot be understood. */
typedef bool queue_asker(struct queue *queue, const struct input_item *item, bool is_return_address,
                         struct error *error);

/* Answers all the inputs. */
void queue_run(struct queue *queue, struct input *input, queue_asker *ask);

/* Prints the answers that are waiting. It takes a struct queue. */
void queue_drain(void *context);
