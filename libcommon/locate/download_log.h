/*
 * Reads libdebuginfod's verbose log. The library returns -ENOENT for a refusal, a server error and
 * a TLS failure as it does for 404, and only the log tells them apart. Its wording is no contract,
 * so whatever is not recognised stays REPLY_UNCLEAR.
 */
#pragma once

#include <sys/types.h>

#include "base/text.h"

enum reply_kind {
    REPLY_UNCLEAR,
    REPLY_MISSING,     /* the server does not have the file */
    REPLY_REFUSED,     /* 401, 403 and the like, which may hold for this file alone */
    REPLY_BUSY,        /* 429 or 503: worth another try, with fewer requests at once */
    REPLY_FAILED,      /* another server error, or a broken transfer: worth another try */
    REPLY_UNREACHABLE, /* no connection, a TLS failure or a redirect loop */
};

struct reply {
    enum reply_kind kind;
    char cause[200];
};

/* All zero is the start of a log. */
struct download_log {
    off_t position; /* how much of it has been taken */
    unsigned redirects;
    bool accepted;      /* some server has sent the status 200 */
    char response[100]; /* libcurl's name for the failure that the next line gives in full */

    /* When libcurl has no more than a name for a failure, the log does not say whose it is. */
    unsigned unowned_count;
    struct reply unowned;
};

void reply_set(struct reply *reply, enum reply_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Takes the next whole lines from the file, into `bytes`. Empty when there are no more yet. */
struct text download_log_take(struct download_log *log, int file, char *bytes, size_t capacity);

/* True when the line gives a server's reply. Servers are numbered as in DEBUGINFOD_URLS. */
bool download_log_read(struct download_log *log, struct text line, uint64_t *server,
                       struct reply *reply);

/* Some releases of the library follow redirects without end. */
bool download_log_shows_loop(const struct download_log *log);
