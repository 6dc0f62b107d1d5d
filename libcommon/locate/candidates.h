/*
 * Where a file may be. There is one list of sources, in the order that they are tried, and each
 * gives its candidates for a request. Nothing here opens a candidate or asks a server.
 */
#pragma once

#include "locate/request.h"
#include "locate/search_log.h"

enum candidate_kind {
    CANDIDATE_PLACE, /* a convention puts the file here, so another file here is worth a warning */
    CANDIDATE_GUESS, /* it may well be another file */
    CANDIDATE_DOWNLOAD, /* in the debuginfod client's cache, where a server may yet put it */
    CANDIDATE_VDSO,     /* our own */
};

struct candidate {
    enum candidate_kind kind;
    struct place place;
    uint64_t offset, size; /* of a member of a zip; otherwise 0 */
    char *download_id;     /* the spelling of the ID that a server is asked for */
};

/* Set the first two, which are borrowed, and zero the rest. */
struct candidates {
    struct search *search;
    const struct request *request;

    struct place_list debug_folders; /* laid out as /usr/lib/debug is, in the order to try them */

    /* Those of the current source. It owns them. */
    struct candidate *items;
    size_t count, capacity;
    enum candidate_kind kind;
    bool are_by_name; /* their places come from the request's name, not from an ID */

    size_t next, next_source;
};

/* NULL after the last. A source is asked only once the earlier ones' candidates are used up. */
const struct candidate *candidates_next(struct candidates *candidates);
void candidates_deinit(struct candidates *candidates);

/* For the sources. These take over the place, or the path, which is on this machine. */
struct candidate *add_candidate(struct candidates *candidates, struct place place);
struct candidate *add_candidate_path(struct candidates *candidates, char *path);

static inline enum fetch_kind fetch_kind_of(const struct request *request)
{
    return request->wanted == WANT_EXECUTABLE ? FETCH_EXECUTABLE : FETCH_DEBUG_FILE;
}
