/*
 * Finding the files in which a process described its generated code. Anyone may write in /tmp, and
 * PIDs are reused, so a file that the user did not give must be the process's own.
 */
#pragma once

#include "context/context.h"
#include "space/live.h"

/* What is known of the process. Any number may be 0. */
struct jit_author {
    struct live_facts facts; /* `started_ns` may be earlier than the truth */
    bool has_users;          /* `facts` has them */
    uint64_t successor_ns;   /* when a later process got its PID */
    char *root;              /* its own tree, or NULL; the author owns it */
    const char *folder;      /* optional: its files may have been moved here, with a recording */
};

/* For a process that was seen on this machine at that time of day, and may still run. */
void jit_author_seek(struct jit_author *author, unsigned pid, uint64_t seen_ns);

/*
 * Opens a file of that name under --search, or else the path as the process knew it, or else one
 * in its folder. Returns a descriptor to close, or -1. When there is no such file, the error's code
 * is ENOENT.
 */
int jit_file_open(const struct context *context, const struct jit_author *author, const char *path,
                  struct stat *status, struct error *error);
