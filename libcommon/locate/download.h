/*
 * libdebuginfod, run in a child process. The library takes its servers and limits only from the
 * environment, can block where no callback reaches, and takes 6 ms to load: a child keeps all of
 * that away from us. One child serves one download after another, so it loads the library once and
 * keeps its connections. It dies with the thread that started it.
 */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "locate/download_log.h"
#include "locate/fetch.h"

/* The library takes no longer build ID. */
#define DOWNLOAD_LONGEST_ID 128

#define DOWNLOAD_UNKNOWN_SENDER SIZE_MAX

struct wanted_file {
    char build_id[DOWNLOAD_LONGEST_ID + 1];
    enum fetch_kind kind;
    const char *source; /* the path of a FETCH_SOURCE, borrowed; otherwise NULL */
};

struct server {
    char *url;
    char *policy; /* the last word such as "ima:enforcing" before it, or NULL */
    bool dropped; /* it is asked no more */
    bool warned;  /* the user has been told of a fault of it */
};

struct server_list {
    struct server *items;
    size_t count, capacity;
};

enum download_outcome {
    DOWNLOAD_FOUND,
    DOWNLOAD_MISSING,    /* every server that was asked answered that it does not have it */
    DOWNLOAD_FAILED,     /* the replies say why */
    DOWNLOAD_CANCELLED,  /* by us */
    DOWNLOAD_IMPOSSIBLE, /* the fault is here, such as a missing library or a full disk */
};

/* It lies in memory that is shared with the child. */
struct download {
    /* `received` is 0 until a server accepts, and then one more than the bytes that have come. */
    atomic_uint_least64_t received, total;
    atomic_size_t sender; /* its place in the list of servers */
    atomic_bool cancelled;

    /* These hold once it has finished. */
    enum download_outcome outcome;
    char cause[256]; /* of DOWNLOAD_IMPOSSIBLE */

    const struct wanted_file *file;
    const struct server_list *list;
    char *cache_directory;
    bool is_probe, running;
    size_t probed; /* the one server that a probe asks */
    double cancelled_at;
    pid_t child; /* or 0 */
    int socket;  /* readable when it has finished; -1 without a child */

    /* libdebuginfod writes the file, and both processes read it. `log` is the parent's reading. */
    int log_file;
    struct download_log log;

    struct {
        bool asked;
        struct reply reply;
    } servers[];
};

/* The caller frees it. */
char *download_path(const char *cache_directory, const char *build_id, enum fetch_kind kind,
                    const char *source);

/* libdebuginfod remembers a miss as an empty file. This removes that, and nothing else. */
void download_forget_miss(const char *path);

/* The list is borrowed. Never NULL. */
struct download *download_new(const struct server_list *list, const char *cache_directory);

/*
 * Asks the servers that are not dropped, and may be called again once that has finished. A miss is
 * left in the cache only when all the servers of the list said so. The child reads the file in its
 * copy of our memory, so every file must be filled in before the first is started.
 */
void download_start(struct download *download, const struct wanted_file *file);

/* Asks one server for an ID that cannot exist, and leaves nothing in the cache. Never NULL. */
struct download *download_start_probe(const struct server_list *list, size_t server);

/* Neither waits. A cancelled download finishes in little over a second. */
bool download_is_finished(struct download *download);
void download_cancel(struct download *download);

/* Frees a download, finished or not. NULL is allowed. */
void download_free(struct download *download);
