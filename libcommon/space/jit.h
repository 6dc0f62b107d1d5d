/*
 * The code that a process generated while it ran, the same for every source of a space. It is asked
 * about addresses that lie in no ELF file. The space owns what is known.
 */
#pragma once

#include "space/space.h"

struct jit;

/* What holds for all the processes of a recording. The times are times of day, or 0 if unknown. */
struct jit_recording {
    struct jit_code *given_map; /* the user's perf map, or NULL */
    bool is_local;
    uint64_t begun_ns; /* when its file was made */
};

/* For a live process, when it is first seen: whose files to trust can be learnt only while it
 * lives. */
void jit_note_process(struct space *space);

/* For each process of a recording, which is borrowed. */
void jit_note_recorded(struct space *space, const struct jit_recording *recording);

/* Then at the record of its fork or exec, if there is one. `parent` is NULL but at a fork. */
void jit_note_start(struct space *space, const struct space *parent);

/* Reads a perf map that the user gave, to use in place of the process's own. */
bool jit_use_perf_map(struct space *space, const char *path, struct error *error);

/* NULL is allowed. */
void jit_close(struct jit *jit);

/* Fills in the object and the vaddr of generated code. False leaves the location as it was. */
bool jit_locate(struct space *space, uint64_t address, struct location *location);

/* After that has failed for some code: what was sought, and what would name it. */
void jit_explain(const struct space *space, struct error *error);
