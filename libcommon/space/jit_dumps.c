/* Following a process's jitdumps: to their ends, or in step with a recording. */
#include <stdlib.h>

#include "base/report.h"
#include "base/setting.h"
#include "space/jit_state.h"
#include "space/state.h"

#define MOST_DUMPS 16

/* While a recording is being made, the files grow. They are looked at again this often. */
#define LOOKING_INTERVAL_NS 50000000

void jit_close_dumps(struct jit *jit)
{
    for (size_t i = 0; i < jit->dumps.count; i++) {
        jitdump_deinit(&jit->dumps.items[i].reader);
        jit_code_release(jit->dumps.items[i].reader.code);
        mapped_file_deinit(&jit->dumps.items[i].file);
    }
    free(jit->dumps.items);
}

/* The files */

static void give_up(struct followed_dump *dump, const struct error *error)
{
    report_warning("%s", error->message);
    dump->has_failed = true;
    dump->next_time = UINT64_MAX;
}

static bool map_file(struct space *space, struct jit *jit, struct followed_dump *dump,
                     struct error *error)
{
    const char *path = dump->reader.code->object.path;
    struct stat status;
    AUTO_CLOSE int descriptor = jit_file_open(space->context, &jit->author, path, &status, error);
    struct file_identity known = dump->file.identity;

    /* A file that has gone, or is missing, is told of only if some code then has no name. */
    if (descriptor < 0) {
        struct error cause = *error;

        return cause.code == ENOENT || FAIL(error, "%s; not used, unless it is given by %s",
                                            cause.message, setting_name(SETTING_SEARCH));
    }

    jit_note_file_time(space, jit, &status);
    if (known.inode && (status.st_ino != known.inode || (uint64_t)status.st_size < known.size))
        return FAIL(error, "%s: was replaced while it was being read", path);
    if ((uint64_t)status.st_size == known.size)
        return true;

    mapped_file_deinit(&dump->file);
    if (!mapped_file_init(&dump->file, descriptor, path, error))
        return false;

    dump->next_time = 0;
    if (dump->reader.position || jitdump_read_header(&dump->reader, dump->file.bytes, error))
        return true;

    error_prefix(error, path);
    return false;
}

static void look_again(struct space *space, struct jit *jit, struct followed_dump *dump)
{
    struct error error;

    if (!dump->has_failed && !map_file(space, jit, dump, &error))
        give_up(dump, &error);
}

static void read_until(struct followed_dump *dump, uint64_t time)
{
    struct error error;

    if (dump->has_failed || !dump->reader.position ||
        jitdump_read_until(&dump->reader, dump->file.bytes, time, &dump->next_time, &error))
        return;

    error_prefix(&error, dump->reader.code->object.path);
    give_up(dump, &error);
}

/* NULL unless the mapping is of a dump that is new. */
static struct followed_dump *add_dump(struct space *space, struct jit *jit,
                                      const struct mapping *mapping)
{
    if (!jitdump_is_named(mapping->name) || jit->dumps.count == MOST_DUMPS)
        return NULL;

    AUTO_FREE char *path = mapping_path(mapping);

    for (size_t i = 0; i < jit->dumps.count; i++) {
        if (strcmp(jit->dumps.items[i].reader.code->object.path, path) == 0)
            return NULL;
    }

    struct followed_dump *dump = ARRAY_PUSH(&jit->dumps);

    *dump =
        (struct followed_dump){{jit_code_create(space->context, path)}, .next_time = UINT64_MAX};
    return dump;
}

void jit_follow_dumps(struct space *space, struct jit *jit)
{
    for (const struct mapping *mapping = mapping_table_from(&space->mappings, 0); mapping;
         mapping = mapping_table_from(&space->mappings, mapping->limit))
        add_dump(space, jit, mapping);

    for (size_t i = 0; i < jit->dumps.count; i++) {
        look_again(space, jit, &jit->dumps.items[i]);
        read_until(&jit->dumps.items[i], UINT64_MAX);
    }
}

/* Recordings */

void jit_note_mapping(struct space *space, const struct mapping *mapping)
{
    struct followed_dump *dump = add_dump(space, space->jit, mapping);

    if (dump) {
        jit_learn_of_author(space, space->jit);
        look_again(space, space->jit, dump);
    }
}

bool jit_dump_is_timed(const struct jit *jit, const struct followed_dump *dump)
{
    return jit->recording && (dump->reader.counts_cycles ? jit->recording->cycles.multiplier != 0
                                                         : jit->recording->is_monotonic);
}

/* The inverse of the formula at `time_zero` in <linux/perf_event.h>. */
static uint64_t cycles_at(const struct cycle_clock *clock, uint64_t time)
{
    uint64_t since = time - clock->zero;

    return (since / clock->multiplier << clock->shift) +
           (since % clock->multiplier << clock->shift) / clock->multiplier;
}

/* Below UINT64_MAX, which stands for a dump's end. */
static uint64_t dump_time(const struct jit *jit, const struct followed_dump *dump, uint64_t time)
{
    if (!time || time == UINT64_MAX || !jit_dump_is_timed(jit, dump))
        return UINT64_MAX - 1;
    return dump->reader.counts_cycles
               ? MIN_OF(cycles_at(&jit->recording->cycles, time), UINT64_MAX - 1)
               : time;
}

static bool is_time_to_look(const struct jit *jit, uint64_t time)
{
    return jit->recording->is_being_made && (jit->map || jit->dumps.count) &&
           time >= jit->next_look;
}

bool jit_changes_by(const struct space *space, uint64_t time)
{
    const struct jit *jit = space->jit;

    for (size_t i = 0; i < jit->dumps.count; i++) {
        if (jit->dumps.items[i].next_time <= dump_time(jit, &jit->dumps.items[i], time))
            return true;
    }
    return is_time_to_look(jit, time);
}

void jit_advance(struct space *space, uint64_t time)
{
    struct jit *jit = space->jit;
    bool looks = is_time_to_look(jit, time);

    if (looks) {
        jit->next_look = add_or_saturate(time, LOOKING_INTERVAL_NS);
        jit->reading = 0;
    }

    for (size_t i = 0; i < jit->dumps.count; i++) {
        if (looks)
            look_again(space, jit, &jit->dumps.items[i]);
        read_until(&jit->dumps.items[i], dump_time(jit, &jit->dumps.items[i], time));
    }
    space->generation = ++space->context->rounds;
}
