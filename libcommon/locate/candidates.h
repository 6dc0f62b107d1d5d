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
    bool from_name;        /* the place comes from the request's name, not from an ID */
    uint64_t offset, size; /* of a member of a zip; otherwise 0 */
    char *download_id;     /* the spelling of the ID that a server is asked for */
};

/* All zero is the start. It owns the candidates. */
struct candidates {
    struct candidate *items;
    size_t count, capacity;
    size_t next_source;
};

/* Replaces them with those of the next source that has any. False after the last. */
bool candidates_next(struct candidates *candidates, struct search *search,
                     const struct request *request);
void candidates_deinit(struct candidates *candidates);

/* Adds the folders that are laid out as /usr/lib/debug is, in the order to search them. */
void add_debug_directories(const struct search *search, struct place_list *directories);

static inline enum fetch_kind fetch_kind_of(const struct request *request)
{
    return request->wanted == WANT_EXECUTABLE ? FETCH_EXECUTABLE : FETCH_DEBUG_FILE;
}
