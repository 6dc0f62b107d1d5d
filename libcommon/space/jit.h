/*
 * The code that a process generated while it ran, the same for every source of a space. It is asked
 * about addresses that lie in no ELF file, and answers from GDB's JIT list, the process's jitdumps
 * and its perf map, in that order. The space owns what is known.
 */
#pragma once

#include "space/space.h"

struct jit;

/* How perf's time follows the processor's counter. All zero when that is not known. */
struct cycle_clock {
    uint64_t zero, multiplier;
    uint8_t shift; /* below 32 */
};

/* What holds for all the processes of a recording. */
struct jit_recording {
    struct jit_code *given_map; /* the user's perf map, or NULL */
    const char *folder;         /* where the recording lies, or NULL */
    uint64_t begun_ns;          /* the time of day when its file was made */
    bool is_local, is_being_made;

    bool is_monotonic; /* its clock is that of a jitdump */
    struct cycle_clock cycles;
};

/* For a live process, when it is first seen: whose files to trust can be learnt only while it
 * lives. */
void jit_note_process(struct space *space);

/* For each process of a recording, which is borrowed. */
void jit_note_recorded(struct space *space, const struct jit_recording *recording);

/* Then at the record of its fork or exec, if there is one. `parent` is NULL but at a fork. */
void jit_note_start(struct space *space, const struct space *parent);

/* For each of its mappings: a compiler maps its jitdump, so that the recording points to it. */
void jit_note_mapping(struct space *space, const struct mapping *mapping);

/* When the first is true at the time of a sample or a fork, the second brings the space there. */
bool jit_changes_by(const struct space *space, uint64_t time);
void jit_advance(struct space *space, uint64_t time);

/* Reads a perf map that the user gave, to use in place of the process's own. */
bool jit_use_perf_map(struct space *space, const char *path, struct error *error);

/* NULL is allowed. */
void jit_close(struct jit *jit);

/* Fills in the object and the vaddr of generated code. False leaves the location as it was. */
bool jit_locate(struct space *space, uint64_t address, struct location *location);

/* After that has failed for some code: what was sought, and what would name it. */
void jit_explain(const struct space *space, struct error *error);
