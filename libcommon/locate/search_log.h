/*
 * The log of a search: each path that it tried, with what was there, each question that it put to
 * the --search folders or a server, and its warnings. A later run can tell from a saved log, by a
 * few stat calls, that the search would end the same way. All zero is an empty log.
 */
#pragma once

#include "base/file.h"
#include "locate/fetch.h"
#include "locate/place.h"

struct search_log {
    struct buffer steps;
    struct string_list warnings; /* as they were reported */
    uint64_t settled_ns;         /* from this time of day, a change to any of its files shows */
    bool unrepeatable;           /* it met a passing fault, such as a lack of descriptors */
};

/* The searches for one binary's files. Set the first two, which are borrowed, and zero the rest. */
struct search {
    struct context *context;
    const char *object_root; /* a container's tree to search as well, or NULL */
    struct search_log log;
    bool is_repeat; /* its warnings have been given before */
};

void search_deinit(struct search *search);

/* Reports a warning once, and logs it. */
void search_warn(struct search *search, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void search_log_path(struct search_log *log, const struct place *place, struct file_identity found);
void search_log_listing(struct search_log *log, const char *build_id, const char *name,
                        uint64_t digest);
void search_log_missing_download(struct search_log *log, const char *build_id,
                                 enum fetch_kind kind);

/* Notes a file that the outcome depends on, and that the caller will check by itself. */
void search_log_depend_on(struct search_log *log, const struct file_identity *file);

/* False when the log proves nothing. `started_ns` is the time of day before any file was opened. */
bool search_log_save(const struct search_log *log, uint64_t started_ns, struct buffer *out);

/* True when each step gives what it gave. It asks the servers, unless they lately said no. */
bool search_log_still_holds(struct context *context, struct span saved,
                            struct string_list *warnings);
