/*
 * One libdebuginfod request, run in a child process. The library takes its servers and limits only
 * from the environment, can block where no callback reaches, and takes 6 ms to load: a child keeps
 * all of that away from us. It dies with its parent. For fetch.c alone.
 */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "locate/fetch.h"

enum request_outcome {
    REQUEST_FOUND,
    REQUEST_MISSING,     /* the servers answered that they do not have it */
    REQUEST_CANCELLED,   /* by us */
    REQUEST_FAILED,      /* a server error or a broken transfer: worth another try */
    REQUEST_UNREACHABLE, /* no connection */
    REQUEST_IMPOSSIBLE,  /* the fault is here, such as a missing library or a full disk */
};

/* It lies in memory that is shared with the child. */
struct request {
    atomic_uint_least64_t received, total;
    atomic_bool cancelled;

    /* These hold once it has finished. */
    enum request_outcome outcome;
    char cause[256];

    pid_t child; /* 0 once it has finished */
    char scratch_directory[512];
};

/* These never return NULL: a request that cannot start has finished, as REQUEST_IMPOSSIBLE. */
struct request *request_start(const char *urls, const char *cache_directory, const char *build_id,
                              enum fetch_kind kind);

/* Asks one server for an ID that cannot exist, and leaves nothing in the cache. */
struct request *request_start_probe(const char *url);

bool request_is_finished(struct request *request);

/* Makes it finish, if it has not, and returns the outcome. */
enum request_outcome request_cancel(struct request *request);

/* Frees a request, finished or not. NULL is allowed. */
void request_end(struct request *request);
