/*
 * Answers many numbered inputs on all cores, and prints the answers in input order.
 *
 * The threads take the inputs in order of address, which is about twice as fast in a large index as
 * jumping around. Memory stays bounded however long the stream is.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct batch_client {
    void *context;

    /* Called before threads are given `count` inputs. */
    void (*prepare)(void *context, size_t count);

    /* Appends an input's lines, on any thread. One that it adds nothing for goes to `answer`. */
    void (*try_answer)(void *context, uint64_t number, uint8_t tag, unsigned worker,
                       struct buffer *out);

    /* Prints an input's lines, and any message, on the main thread and in order. */
    void (*answer)(void *context, uint64_t number, uint8_t tag);

    /* Optional. Called a few inputs ahead of `try_answer`, to fetch what that will read. */
    void (*prefetch)(void *context, uint64_t number);
};

/* Set `client`, and zero the rest. */
struct batch {
    struct batch_client client;

    struct {
        struct batch_input *items;
        size_t count, capacity;
    } inputs;
    size_t length; /* how many inputs are answered at once; follows the size of the answers */

    struct buffer *lines; /* each worker's answers */
    unsigned worker_count;
};

/* `tag` is the client's own. This may print the answers that are waiting. */
void batch_add(struct batch *batch, uint64_t number, uint8_t tag);

/* Prints the answers that are waiting. It takes a struct batch, and suits an input's `drain`. */
void batch_drain(void *context);

void batch_deinit(struct batch *batch);
