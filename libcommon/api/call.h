/*
 * The way in from the host. A public function puts its arguments into a struct api_call, and has
 * call_run() do the work: inside the context's runtime, on a stack that is deep enough, and with
 * its error turned into a status. For the files of this folder alone.
 */
#pragma once

#include <pthread.h>

#include "api/elfbox.h"
#include "base/buffer.h"
#include "base/report.h"
#include "context/context.h"
#include "index/answer.h"

/* With the guard below it. */
#define CALL_STACK_SIZE ((size_t)9 << 20)

/* The start of each module and space, by which its context can free it. */
struct handle {
    struct elfbox_context *context;
    struct handle *next, **link_to_this;
    void (*destroy)(struct handle *handle);
};

struct elfbox_context {
    struct reporter reporter; /* first, so that a message leads back here */
    struct context core;
    struct elfbox_context_options options;
    struct string_list strings; /* that the settings borrow */
    pthread_mutex_t message_lock;

    struct handle *handles;
    struct error error;
    bool is_busy;
    unsigned refreshes;
    void *stack; /* mapped on first need */

    /* Scratch space that outlasts a call. */
    struct resolution resolution;
    struct site_cache *sites;
    struct buffer demangled;
};

/* Each call uses the members that it needs. */
struct api_call {
    struct elfbox_context *context;
    void *handle;
    const void *input; /* a string, or a struct with a size */
    const void *options;
    uint64_t number, other_number;
    unsigned flags, allowed_flags;
    void *output;

    enum elfbox_status status; /* of a failure that no enum error_kind describes */
};

/* It fails with the context's error. */
typedef bool call_work(struct api_call *call, struct error *error);

/* With `handle` set, it fills in `context`. A NULL for both is a bad argument. */
enum elfbox_status call_run(struct api_call *call, call_work *work);

/* The same, for work that leaves a pointer at `output`. That is NULL after a failure. */
enum elfbox_status call_make(struct api_call *call, call_work *work);

/* For work that cannot fail, and is not cancelled. It does nothing inside a callback. */
bool call_finish(struct api_call *call, call_work *work);

/* These are false, as FAIL is. */
bool call_refuse(struct api_call *call, const char *cause);
#define CALL_FAIL(call, its_status, ...)                                                           \
    ((call)->status = (its_status), FAIL(&(call)->context->error, __VA_ARGS__))

/* Fills in the pointer at `output`. */
static inline bool call_give(const struct api_call *call, const void *pointer)
{
    memcpy(call->output, &pointer, sizeof pointer);
    return true;
}

/* runtime_is_cancelled(), for inner loops: a shared library is slow to reach what is thread-local.
 */
static inline bool call_is_cancelled(const struct api_call *call)
{
    return call->context->core.runtime.is_cancelled;
}

enum elfbox_status status_of(const struct error *error);

/*
 * Copies a struct that starts with its size. `first_size` is where its members ended when it was
 * first released. NULL gives zeros. False when it is shorter, or sets a member that we do not know.
 */
bool copy_sized(void *ours, size_t size, size_t first_size, const void *theirs);

#define BAD_STRUCT "its size is not set, or it uses a member that this version lacks"
#define END_OF(type, member) (offsetof(type, member) + sizeof(((type *)NULL)->member))

void handle_attach(struct handle *handle, struct elfbox_context *context,
                   void (*destroy)(struct handle *handle));

/* NULL is allowed. */
void handle_free(struct handle *handle);
