/*
 * Runs downloads side by side, tries again where that may help, and judges the servers. Silence
 * may be a dead host or a server that is unpacking, and a failure may be one file's or the whole
 * server's: a probe, which asks for an ID that cannot exist, tells which.
 */
#pragma once

#include "locate/download.h"

static inline bool servers_are_all_dropped(const struct server_list *servers)
{
    for (size_t i = 0; i < servers->count; i++) {
        if (!servers->items[i].dropped)
            return false;
    }
    return true;
}

/*
 * Returns when each file is in the cache or has been given up, and no child process is left. A
 * server that is silent for `wait` seconds is dropped. Faults are reported, once for each server.
 * libelfbox links api/fetch.c in its place.
 */
void download_all(struct server_list *servers, const char *cache_directory,
                  const struct wanted_file *files, size_t count, double wait);
