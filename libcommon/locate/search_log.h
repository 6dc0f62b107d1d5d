/*
 * The log of a search: each path that it tried, with what was there, each question that it put to
 * the --search folders or a server, and its warnings. A later run can tell from a saved log, by a
 * few stat calls, that the search would end the same way. All zero is an empty log.
 */
#pragma once

#include "base/file.h"
#include "locate/fetch.h"
#include "locate/place.h"

struct listing_matches;

struct search_log {
    struct buffer steps;
    struct string_list warnings; /* as they were reported */
    uint64_t settled_ns;         /* from this time of day, a change to any of its files shows */
    bool unrepeatable;           /* it met a passing fault, such as a lack of descriptors */
};

/* The searches for one binary's files. It borrows what it points to. Zero the rest. */
struct search {
    struct context *context;
    const char *object_root; /* a container's tree to search as well, or NULL */

    /* A file that only a server has is then queued, and `is_pending` is set: see fetch_queued(). */
    bool must_not_wait;
    bool is_pending; /* keep nothing of what was found, and search again later */

    struct file_tree *tree; /* see locate/locate.h; or NULL */
    struct search_log log;
    bool is_repeat; /* its warnings have been given before */
};

/* The top of the machine that is searched: this one, --root or the tree. It is borrowed. */
static inline struct place search_machine(const struct search *search)
{
    return (struct place){(char *)search->context->settings.root, "/", search->tree};
}

/* fetch_file(), if this search may wait, and logs a miss. True when the file is there now. */
bool search_fetch(struct search *search, const char *build_id, enum fetch_kind kind);

/* folders_find_searched(), logged. Returns a hash that changes when any of those files does. */
uint64_t search_find_listed(struct search *search, const char *build_id, const char *name,
                            struct listing_matches *files);

void search_deinit(struct search *search);

/* Reports a warning once, and logs it. */
void search_warn(struct search *search, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void search_log_path(struct search_log *log, const struct place *place, struct file_identity found);

/* Notes a file that the outcome depends on, and that the caller will check by itself. */
void search_log_depend_on(struct search_log *log, const struct file_identity *file);

/*
 * True when each of these saved steps gives what it gave. It asks the servers, unless they lately
 * said no. The saved warnings are put in the search's log, and are not reported.
 */
bool search_log_still_holds(struct search *search, struct span saved);
