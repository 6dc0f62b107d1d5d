/*
 * Where an object's lines and inline frames come from. A source says which unit owns each vaddr,
 * and reads any one unit on request, so that a first run may read only those it needs.
 */
#pragma once

#include "base/parallel.h"
#include "base/steps.h"
#include "debuginfo/object_files.h"
#include "debuginfo/unit.h"

struct unit_source {
    size_t unit_count;
    struct step_list owners; /* each value is a unit's number plus one */

    /*
     * Fills a cleared unit. Threads may call at once, each with its own `worker`, which is below
     * what source_worker_count() was when the source was opened. After a failure the unit holds
     * what could be trusted, and the error gives only a cause.
     */
    bool (*read)(struct unit_source *source, size_t number, unsigned worker, struct unit *unit,
                 struct error *error);
    void (*close)(struct unit_source *source);

    /* Further files that it reads, such as .dwo files. It owns them. */
    struct {
        struct elf_file **items;
        size_t count, capacity;
    } extra_files;

    bool incomplete;     /* one of those is missing */
    struct error damage; /* why some units are left out; its message is empty when none are */
};

/* One for each thread of a parallel loop, and one for a thread that reads beside that loop. */
static inline unsigned source_worker_count(void)
{
    return parallel_jobs() + 1;
}

/* What can be told without opening a source. */
struct source_survey {
    bool present;
    bool compressed;           /* opening it is most of the work of reading all of it */
    bool may_have_extra_files; /* only opening it shows what else shapes its answers */
    uint64_t size;             /* a measure of the work */
};

struct source_survey source_survey(const struct object_files *files);

struct span_list {
    struct span *items;
    size_t count, capacity;
};

/* Adds all the bytes that shape the answers. `source` may be NULL, unless it has extra files. */
void source_list_inputs(const struct object_files *files, const struct unit_source *source,
                        struct span_list *inputs);

/* The files and the finished symbols must outlive the source. The error gives only a cause. */
struct unit_source *source_open(const struct object_files *files, const struct symbol_set *symbols,
                                struct search *search, struct error *error);

/* NULL is allowed. */
void source_close(struct unit_source *source);
