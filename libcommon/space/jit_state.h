/* What is known of one process's generated code. For jit.c and jit_dumps.c alone. */
#pragma once

#include "base/mapped_file.h"
#include "space/jit.h"
#include "space/jit_files.h"
#include "space/jit_list.h"
#include "space/jitdump.h"

struct followed_dump {
    struct jitdump reader; /* its code is owned here */
    struct mapped_file file;
    uint64_t next_time; /* of the first function that is not yet placed, by the dump's clock */
    bool has_failed;
};

struct jit {
    size_t holders;
    unsigned pid;
    struct jit_author author;
    bool knows_author;
    const struct jit_recording *recording; /* or NULL */

    unsigned reading;   /* the space's, when the files were last read; 0 asks for another look */
    uint64_t next_look; /* when to look again, in a recording that is still being made */
    bool was_said_to_overlap;
    bool outlived_core; /* a file was written to later, as after gcore */

    struct jit_code *map; /* NULL until it has been sought */
    uint64_t map_inode, map_bytes_read;
    bool is_given, was_refused;

    struct {
        struct followed_dump *items;
        size_t count, capacity;
    } dumps;

    struct jit_list list;
    unsigned list_reading, list_epoch; /* the space's and the context's, when it was last read */
    double list_due;                   /* within one epoch, it is not read again before this */
    struct number_map descriptors;     /* by object: the vaddr of its list's descriptor, plus one */

    /* A child runs what its parent had compiled. The tables are those of its dumps, at the fork. */
    struct jit *parent; /* or NULL */
    unsigned ancestors;
    struct {
        struct mapping_table *items;
        size_t count, capacity;
    } inherited;
};

/* Fills in the author as far as that can be done. */
void jit_learn_of_author(struct space *space, struct jit *jit);

/* For each file that describes its code. */
void jit_note_file_time(struct space *space, struct jit *jit, const struct stat *status);

/* False when a dump's times cannot be compared with the samples', or there are no samples. */
bool jit_dump_is_timed(const struct jit *jit, const struct followed_dump *dump);

/* Finds the dumps among the mappings of a process that is no recording's, and reads all of them. */
void jit_follow_dumps(struct space *space, struct jit *jit);

void jit_close_dumps(struct jit *jit);
