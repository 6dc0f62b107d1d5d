#include "space/jit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "base/setting.h"
#include "space/jit_files.h"
#include "space/perf_map.h"
#include "space/state.h"

/* A child runs what its parent had compiled. Few go back further than this. */
#define MOST_ANCESTORS 8

struct jit {
    size_t holders;
    unsigned pid;
    struct jit_author author;
    const struct jit_recording *recording; /* or NULL */

    struct jit *parent; /* or NULL */
    unsigned ancestors;

    struct jit_code *map; /* NULL until it has been sought */
    uint64_t map_inode, map_bytes_read;
    unsigned reading; /* the space's, when the map was last read */
    bool is_given, was_refused, was_said_to_overlap;
};

static struct jit *jit_of(struct space *space)
{
    if (!space->jit) {
        space->jit = must_alloc(sizeof *space->jit);
        *space->jit = (struct jit){1, space->pid, {{space->pid}}};
    }
    return space->jit;
}

void jit_close(struct jit *jit)
{
    if (!jit || --jit->holders)
        return;

    jit_close(jit->parent);
    jit_code_release(jit->map);
    free(jit->author.root);
    free(jit);
}

/* The process */

void jit_note_process(struct space *space)
{
    jit_author_note_live(&jit_of(space)->author, space->live);
}

/* A recording's clock drifts, and a copy of its file is newer than it is: so take the earlier. */
static void set_start(struct jit *jit, uint64_t estimate_ns)
{
    if (jit->recording->is_local)
        jit->author.facts.started_ns = MIN_OF(estimate_ns, jit->recording->begun_ns);
}

static uint64_t boot_time_ns(void)
{
    return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
}

void jit_note_recorded(struct space *space, const struct jit_recording *recording)
{
    jit_of(space)->recording = recording;
    set_start(space->jit, boot_time_ns());
}

void jit_note_start(struct space *space, const struct space *parent)
{
    struct jit *jit = space->jit;

    set_start(jit, MAX_OF(space_witness(space)->running_ns, jit->author.facts.started_ns));
    if (parent && parent->jit && parent->jit->ancestors < MOST_ANCESTORS) {
        jit->parent = parent->jit;
        jit->parent->holders++;
        jit->ancestors = jit->parent->ancestors + 1;
    }
}

/* A core does not say when its process began, but that was after its program was made. */
static uint64_t earliest_start_in_core(struct space *space)
{
    uint64_t boot_ns = boot_time_ns();
    uint64_t saved_ns = space_witness(space)->saved_ns;
    uint64_t start_ns = boot_ns < saved_ns && !space->context->settings.root ? boot_ns : 0;
    struct location program;
    struct error ignored;

    if (space_locate(space, core_auxiliary_value(space->core, AT_ENTRY), &program, &ignored) &&
        program.object->identity.modified_ns < saved_ns)
        start_ns = MAX_OF(start_ns, program.object->identity.modified_ns);
    return start_ns;
}

static void learn_of_author(struct space *space, struct jit *jit)
{
    uint64_t saved_ns = space_witness(space)->saved_ns;

    if (space->live)
        jit_note_process(space); /* it may have changed its user or its root */
    else if (space->core)
        jit->author.facts.started_ns = earliest_start_in_core(space);

    if ((space->core && !space->context->settings.root) ||
        (jit->recording && jit->recording->is_local))
        jit_author_seek(&jit->author, jit->pid, saved_ns ? saved_ns : clock_ns(CLOCK_REALTIME));
}

/* The perf map */

bool jit_use_perf_map(struct space *space, const char *path, struct error *error)
{
    struct jit *jit = jit_of(space);

    jit->map = perf_map_read(space->context, path, error);
    jit->is_given = jit->map;
    return jit->map;
}

static bool read_additions(struct space *space, struct jit *jit, struct error *error)
{
    const char *path = jit->map->object.path;
    struct stat status;
    AUTO_CLOSE int descriptor = jit_file_open(space->context, &jit->author, path, &status, error);

    if (descriptor < 0)
        return error->code == ENOENT;
    if ((uint64_t)status.st_size > LARGEST_PERF_MAP)
        return FAIL(error, "%s: larger than the limit of 2 GiB", path);

    if (status.st_ino != jit->map_inode || (uint64_t)status.st_size < jit->map_bytes_read) {
        jit_code_clear(jit->map);
        jit->map_bytes_read = 0;
    }

    CLEANUP(line_reader_deinit) struct line_reader reader;

    line_reader_init(&reader, descriptor, path);
    lseek(descriptor, (off_t)jit->map_bytes_read, SEEK_SET);
    jit->map_inode = status.st_ino;
    jit->map_bytes_read += perf_map_add_lines(jit->map, &reader, space->live);
    return line_reader_check(&reader, error);
}

/* Among many processes, the user's map serves the one that it is named for, and any without one. */
static void prefer_given_map(struct jit *jit, struct jit_code *given)
{
    struct text name = text_of(path_name(given->object.path));
    uint64_t pid;

    if (jit->map->placed.count && text_take_prefix(&name, "perf-") &&
        text_take_decimal(&name, &pid) && pid != jit->pid && pid != jit->author.facts.own_pid)
        return;

    jit_code_release(jit->map);
    module_hold(given->object.module);
    jit->map = given;
    jit->is_given = true;
}

static void follow_map(struct space *space, struct jit *jit)
{
    struct jit_code *given = jit->recording ? jit->recording->given_map : NULL;
    struct error error;

    if (!jit->map) {
        AUTO_FREE char *path = must_format("/tmp/perf-%u.map", jit->author.facts.own_pid);

        jit->map = jit_code_create(space->context, path);
    }

    if (!read_additions(space, jit, &error)) {
        if (!jit->was_refused && !given)
            report_warning("%s; not used, unless it is given by %s", error.message,
                           setting_name(SETTING_PERF_MAP));
        jit->was_refused = true;
        jit->map_inode = 0;
        jit_code_clear(jit->map);
    }

    if (given)
        prefer_given_map(jit, given);
}

/* Finding a function */

static void follow(struct space *space, struct jit *jit)
{
    if (jit->reading == space->reading || !jit->pid)
        return;

    jit->reading = space->reading;
    learn_of_author(space, jit);
    if (!jit->is_given)
        follow_map(space, jit);
}

/* In a live process or a core, the last entry is the right one. */
static void warn_of_overlap(const struct space *space, struct jit *jit, uint64_t address)
{
    if (space->live || space->core || jit->was_said_to_overlap ||
        !mapping_table_find(&jit->map->reused, address))
        return;

    jit->was_said_to_overlap = true;
    report_warning("%s: entries overlap, as at 0x%" PRIx64
                   ", and a perf map has no times; the last "
                   "is used, which is wrong for code that ran before it. A jitdump has times",
                   jit->map->object.path, address);
}

static const struct mapping *find_function(struct space *space, struct jit *jit, uint64_t address)
{
    follow(space, jit);

    const struct mapping *found = jit->map ? mapping_table_find(&jit->map->placed, address) : NULL;

    if (found)
        warn_of_overlap(space, jit, address);
    return found || !jit->parent ? found : find_function(space, jit->parent, address);
}

bool jit_locate(struct space *space, uint64_t address, struct location *location)
{
    const struct mapping *found = find_function(space, jit_of(space), address);

    if (found)
        *location = (struct location){.object = found->object,
                                      .start = found->start,
                                      .limit = found->limit,
                                      .bias = found->start - found->offset,
                                      .vaddr = address - found->start + found->offset,
                                      .is_code = true};
    return found;
}

void jit_explain(const struct space *space, struct error *error)
{
    const struct jit *jit = space->jit;
    const char *path = jit && jit->map ? jit->map->object.path : "perf map";

    if (jit && jit->map && jit->map->placed.count)
        error_set(error, 0, "%s: some generated code is not in %s", space->name, path);
    else
        error_set(error, 0, "%s: its generated code has no names, for want of %s; give a map by %s",
                  space->name, path, setting_name(SETTING_PERF_MAP));
}
