#include "api/call.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/parallel.h"

/* The demangler and the DWARF readers recurse, as far as their limits allow. */
#define ENOUGH_STACK (PARALLEL_STACK_SIZE - ((size_t)1 << 20))
#define GUARD_SIZE ((size_t)1 << 20)

/* A larger size is that of a struct which was never initialised. */
#define LARGEST_STRUCT 4096

struct job {
    struct api_call *call;
    call_work *work;
    bool succeeded;
};

static _Thread_local struct {
    bool is_known;
    uintptr_t low, high;
    struct job *job; /* makecontext() can pass no pointer */
} this_thread;

/* A coroutine's stack lies outside its thread's, and may be of any size. */
static bool has_enough_stack(void)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    pthread_attr_t attributes;
    void *low;
    size_t size;

    if (!this_thread.is_known && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
            this_thread.low = (uintptr_t)low;
            this_thread.high = (uintptr_t)low + size;
        }
        pthread_attr_destroy(&attributes);
    }

    this_thread.is_known = true;
    return here < this_thread.high && here > this_thread.low + ENOUGH_STACK;
}

static void run_job(void)
{
    struct job *job = this_thread.job;

    job->succeeded = job->work(job->call, &job->call->context->error);
}

static __attribute__((noinline)) void run_on_own_stack(struct elfbox_context *context)
{
    ucontext_t host;
    ucontext_t ours;

    if (!context->stack) {
        context->stack = mmap(NULL, CALL_STACK_SIZE, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
        if (context->stack == MAP_FAILED || mprotect(context->stack, GUARD_SIZE, PROT_NONE) != 0)
            report_out_of_memory();
    }

    getcontext(&ours);
    ours.uc_stack = (stack_t){.ss_sp = (char *)context->stack + GUARD_SIZE,
                              .ss_size = CALL_STACK_SIZE - GUARD_SIZE};
    ours.uc_link = &host;
    makecontext(&ours, run_job, 0);
    swapcontext(&host, &ours);
}

/* pthread_cancel() must not unwind through us, since that would skip the cleaning up. */
static bool enter(struct api_call *call, call_work *work)
{
    struct elfbox_context *context = call->context;
    struct runtime *outer = runtime_enter(&context->core.runtime);
    struct job job = {call, work};
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    context->is_busy = true;
    this_thread.job = &job;

    if (has_enough_stack())
        run_job();
    else
        run_on_own_stack(context);

    this_thread.job = NULL;
    context->is_busy = false;
    pthread_setcancelstate(cancel_state, NULL);
    runtime_enter(outer);
    return job.succeeded;
}

/* Unlike error_set(), it needs hardly any stack. */
static void set_message(struct elfbox_context *context, const char *message)
{
    memcpy(context->error.message, message, strlen(message) + 1);
}

bool call_refuse(struct api_call *call, const char *cause)
{
    call->status = ELFBOX_BAD_ARGUMENT;
    set_message(call->context, cause);
    return false;
}

/* Whatever failed along the way may have failed only because of the cancellation. */
static enum elfbox_status end_cancelled(struct elfbox_context *context)
{
    context->core.runtime.is_cancelled = false;
    elfbox_context_refresh(context);
    set_message(context, "cancelled");
    return ELFBOX_CANCELLED;
}

static bool find_context(struct api_call *call)
{
    if (call->handle)
        call->context = ((struct handle *)call->handle)->context;
    return call->context && !call->context->is_busy;
}

enum elfbox_status call_run(struct api_call *call, call_work *work)
{
    if (!find_context(call))
        return ELFBOX_BAD_ARGUMENT;

    struct elfbox_context *context = call->context;

    if (context->core.runtime.is_cancelled)
        return end_cancelled(context);
    if (call->flags & ~call->allowed_flags
            ? call_refuse(call, "flags: one is unknown, or means nothing to this call")
            : enter(call, work))
        return ELFBOX_OK;
    if (context->core.runtime.is_cancelled)
        return end_cancelled(context);
    return call->status ? call->status : status_of(&context->error);
}

enum elfbox_status call_make(struct api_call *call, call_work *work)
{
    if (call->output) {
        call_give(call, NULL);
        return call_run(call, work);
    }

    if (find_context(call))
        call_refuse(call, "the place for the result is a null pointer");
    return ELFBOX_BAD_ARGUMENT;
}

bool call_finish(struct api_call *call, call_work *work)
{
    return find_context(call) && enter(call, work);
}

enum elfbox_status status_of(const struct error *error)
{
    static const enum elfbox_status statuses[] = {
        [ERROR_INVALID] = ELFBOX_BAD_DATA,        [ERROR_NOT_FOUND] = ELFBOX_NOT_FOUND,
        [ERROR_DENIED] = ELFBOX_DENIED,           [ERROR_MISMATCH] = ELFBOX_MISMATCH,
        [ERROR_UNSUPPORTED] = ELFBOX_UNSUPPORTED, [ERROR_LIMIT] = ELFBOX_LIMIT,
        [ERROR_CANCELLED] = ELFBOX_CANCELLED,     [ERROR_SYSTEM] = ELFBOX_SYSTEM,
        [ERROR_PENDING] = ELFBOX_NOT_FOUND,
    };

    return statuses[error->kind];
}

bool copy_sized(void *ours, size_t size, size_t first_size, const void *theirs)
{
    size_t their_size;

    memset(ours, 0, size);
    if (!theirs)
        return true;

    memcpy(&their_size, theirs, sizeof their_size);
    if (their_size < first_size || their_size > LARGEST_STRUCT)
        return false;

    for (size_t i = size; i < their_size; i++) {
        if (((const char *)theirs)[i])
            return false;
    }
    memcpy(ours, theirs, MIN_OF(size, their_size));
    return true;
}

void handle_attach(struct handle *handle, struct elfbox_context *context,
                   void (*destroy)(struct handle *handle))
{
    *handle = (struct handle){context, context->handles, &context->handles, destroy};
    if (handle->next)
        handle->next->link_to_this = &handle->next;
    context->handles = handle;
}

static bool detach_and_destroy(struct api_call *call, struct error *error)
{
    struct handle *handle = call->handle;

    (void)error;
    *handle->link_to_this = handle->next;
    if (handle->next)
        handle->next->link_to_this = handle->link_to_this;

    handle->destroy(handle);
    free(handle);
    return true;
}

void handle_free(struct handle *handle)
{
    call_finish(&(struct api_call){.handle = handle}, detach_and_destroy);
}
