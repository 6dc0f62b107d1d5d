/*
 * Where an object's lines and inline frames come from. A source says which unit owns each vaddr,
 * and reads any one unit on request, so that a first run may read only those it needs.
 */
#pragma once

#include "base/parallel.h"
#include "base/steps.h"
#include "debuginfo/live_code.h"
#include "debuginfo/split.h"
#include "debuginfo/unit.h"

struct unit_source {
    size_t unit_count;
    struct step_list owners; /* each value is a unit's number plus one */
    unsigned variant;

    bool incomplete;     /* a .dwo file is missing */
    struct error damage; /* why some units are left out; its message is empty when none are */

    /* The DWARF, whose units come first. Without any, these are empty. */
    struct debug_sections sections;
    const struct mapped_file *file; /* which `sections` may lie in */
    struct live_code code;
    struct split_files split;
    struct {
        struct dwarf_unit *items;
        size_t count, capacity;
    } units;
    struct dwarf_worker *workers;
    unsigned worker_count;
    void (*close_dwarf)(struct unit_source *source); /* so that closing one needs no libdw linked */

    const struct go_table *go; /* or NULL. It answers for what the DWARF does not cover. */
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

/* Adds all the bytes that shape the answers. `source` may be NULL, unless it has split files. */
void source_list_inputs(const struct object_files *files, const struct unit_source *source,
                        struct span_list *inputs);

/* The files and the finished symbols must outlive the source. The error gives only a cause. */
struct unit_source *source_open(const struct object_files *files, const struct symbol_set *symbols,
                                struct search *search, struct error *error);

/*
 * Fills a cleared unit. Threads may call at once, each with its own `worker`, which is below what
 * source_worker_count() was when the source was opened. After a failure the unit holds what could
 * be trusted, and the error gives only a cause.
 */
bool source_read(struct unit_source *source, size_t number, unsigned worker, struct unit *unit,
                 struct error *error);

/* NULL is allowed. */
void source_close(struct unit_source *source);
