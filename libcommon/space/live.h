/* A running process, as /proc shows it. Nothing here stops the process or attaches to it. */
#pragma once

#include "base/file.h"
#include "space/mapping_table.h"

struct live_process {
    unsigned pid;
    char *directory; /* /proc/PID, or a thread's when the first thread has ended */
    char *tasks;     /* /proc/PID/task */
    int descriptor;  /* of /proc/PID: it never comes to mean a later process with the same number */

    char *root;       /* DIRECTORY/root when it sees other files than we do; otherwise NULL */
    char *jail;       /* the folder that it is chrooted in, or NULL */
    uint64_t seen_ns; /* the time of day when its mappings were last read */
    bool exited;

    struct buffer maps_text;
};

/* True when `directory` is a copy of /proc/PID, not the kernel's own. */
bool live_is_snapshot(const char *directory);

/* After a failure it still needs live_deinit(). */
bool live_init(struct live_process *process, const char *directory, unsigned pid,
               struct error *error);
void live_deinit(struct live_process *process);

/* False once it has been reaped, whoever has its PID now. */
bool live_is_still_there(const struct live_process *process);

/* Fills the empty table, unless the mappings are as they were last time. */
bool live_read_mappings(struct live_process *process, struct mapping_table *mappings,
                        struct error *error);

/* The same in two steps, so that only the first need be made while the process is stopped. */
bool live_read_maps_text(struct live_process *process, struct buffer *text, struct error *error);
bool live_parse_mappings(struct live_process *process, const struct buffer *text,
                         struct mapping_table *mappings, struct error *error);

/* A small file of /proc, or nothing when it cannot be read. It replaces `contents`. */
struct text proc_read(const char *directory, const char *name, struct buffer *contents);

/* Reads all of it or fails. The kernel allows this only to those who could attach a debugger. */
bool live_read_memory(const struct live_process *process, uint64_t address, void *bytes,
                      size_t size);

/* Sets `root` and `jail`, as reading its mappings does too. */
void live_find_root(struct live_process *process);

/* How we reach a path of its maps through its own root. The caller frees it. */
char *live_path_inside(const struct live_process *process, const char *path);

/* A name in /proc that leads to the very file that is mapped, or NULL. The caller frees it. */
char *live_find_handle(const struct live_process *process, const struct mapping *mapping);

/* True when this is the file that the mapping is of, by its device and inode. */
bool live_is_mapped_file(const struct live_process *process, const struct mapping *mapping,
                         const char *path);

/* The last number on the line of a status file that starts with `label`, or 0. Of IDs in nested
 * namespaces, that is the innermost. */
uint64_t live_status_number(struct text status, const char *label);

/* The rest of that line, as it is. */
struct text live_status_field(struct text status, const char *label);

bool live_has_reaped_children(const struct live_process *process);

struct live_facts {
    unsigned own_pid; /* its number in its own namespace */
    unsigned real_user, effective_user;
    uint64_t started_ns; /* as a time of day */
};

bool live_read_facts(const struct live_process *process, struct live_facts *facts);
