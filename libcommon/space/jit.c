#include "space/jit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "base/setting.h"
#include "space/jit_state.h"
#include "space/perf_map.h"
#include "space/state.h"

/* Few processes run code from further back than this. */
#define MOST_ANCESTORS 8

#define LIST_READING_SHARE 0.05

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

    for (size_t i = 0; i < jit->inherited.count; i++)
        mapping_table_deinit(&jit->inherited.items[i]);

    free(jit->inherited.items);
    jit_close(jit->parent);
    jit_close_dumps(jit);
    jit_list_deinit(&jit->list);
    number_map_deinit(&jit->descriptors);
    jit_code_release(jit->map);
    free(jit->author.root);
    free(jit);
}

/* The process */

void jit_note_process(struct space *space)
{
    struct jit_author *author = &jit_of(space)->author;

    author->has_users |= live_read_facts(space->live, &author->facts);
    free(author->root);
    author->root = space->live->root ? must_strdup(space->live->root) : NULL;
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
    if (!parent || parent->jit->ancestors == MOST_ANCESTORS)
        return;

    jit->parent = parent->jit;
    jit->parent->holders++;
    jit->ancestors = jit->parent->ancestors + 1;

    for (size_t i = 0; i < jit->parent->dumps.count; i++)
        *ARRAY_PUSH(&jit->inherited) =
            mapping_table_copy(&jit->parent->dumps.items[i].reader.code->placed);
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

void jit_learn_of_author(struct space *space, struct jit *jit)
{
    uint64_t saved_ns = space_witness(space)->saved_ns;
    bool is_local =
        jit->recording ? jit->recording->is_local : space->core && !space->context->settings.root;

    if (space->live)
        jit_note_process(space); /* it may have changed its user or its root */
    if (jit->knows_author)
        return;

    jit->knows_author = true;
    if (space->core)
        jit->author.facts.started_ns = earliest_start_in_core(space);
    if (is_local)
        jit_author_seek(&jit->author, jit->pid, saved_ns ? saved_ns : clock_ns(CLOCK_REALTIME));
    jit->author.folder = jit->recording ? jit->recording->folder : NULL;
}

void jit_note_file_time(struct space *space, struct jit *jit, const struct stat *status)
{
    jit->outlived_core |=
        space->core && file_identity_of(status).modified_ns > space_witness(space)->saved_ns;
}

/* The perf map */

bool jit_use_perf_map(struct space *space, const char *path, struct error *error)
{
    struct jit *jit = jit_of(space);

    jit->map = perf_map_read(space->context, path, error);
    jit->is_given = jit->map;
    return jit->map;
}

static bool may_grow(const struct space *space, const struct stat *status)
{
    const struct jit_recording *recording = space->jit->recording;

    return space->live || (recording && recording->is_being_made &&
                           file_identity_of(status).modified_ns >= recording->begun_ns);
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
    jit->map_bytes_read += perf_map_add_lines(jit->map, &reader, may_grow(space, &status));
    jit_note_file_time(space, jit, &status);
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

/* GDB's list */

static void read_list_of(void *argument, const struct location *location, const struct error *error)
{
    struct space *space = argument;
    struct jit *jit = space->jit;
    const struct elf_file *file =
        !error && location->is_code ? object_runtime_file(location->object) : NULL;

    if (!file)
        return;

    uint64_t known = number_map_get(&jit->descriptors, (uintptr_t)location->object);
    uint64_t vaddr = known ? known - 1 : jit_list_descriptor(file);

    number_map_put(&jit->descriptors, (uintptr_t)location->object, vaddr + 1);
    if (vaddr)
        jit_list_read(&jit->list, file, vaddr + location->bias);
}

/* A live process's mappings may be read again at each address of generated code. */
static void follow_list(struct space *space, struct jit *jit)
{
    double started = clock_seconds();

    if (jit->list_epoch == space->context->epoch && started < jit->list_due)
        return;

    jit->list_epoch = space->context->epoch;
    jit->list.space = space;
    jit->list_reading = space->reading;
    jit_list_clear(&jit->list);
    space_visit(space, read_list_of, space);
    jit->list_due = started + (clock_seconds() - started) / LIST_READING_SHARE;
}

/* Finding a function */

static void follow_files(struct space *space, struct jit *jit)
{
    jit->reading = space->reading;
    jit_learn_of_author(space, jit);

    if (!jit->recording)
        jit_follow_dumps(space, jit);
    if (jit->pid && !jit->is_given)
        follow_map(space, jit);
}

/* With no times, the last function at an address is used. That is right only for the present. */
static const struct mapping *find_untimed(const struct space *space, struct jit *jit,
                                          const struct jit_code *code, uint64_t address)
{
    if (!space->live && (!space->core || jit->outlived_core) && !jit->was_said_to_overlap &&
        mapping_table_find(&code->reused, address)) {
        jit->was_said_to_overlap = true;
        report_warning("%s: entries overlap, as at 0x%" PRIx64 "; the last is used, which is wrong "
                       "for code that ran before it; %s",
                       code->object.path, address,
                       space->core        ? "the file is newer than the core"
                       : code == jit->map ? "a jitdump has the times that a perf map lacks"
                                          : "perf record -k mono lets them be told apart by time");
    }
    return mapping_table_find(&code->placed, address);
}

static const struct mapping *find_in_dumps(const struct space *space, struct jit *jit,
                                           uint64_t address)
{
    const struct mapping *found = NULL;

    for (size_t i = jit->dumps.count; !found && i-- > 0;) {
        const struct followed_dump *dump = &jit->dumps.items[i];

        found = jit_dump_is_timed(jit, dump)
                    ? mapping_table_find(&dump->reader.code->placed, address)
                    : find_untimed(space, jit, dump->reader.code, address);
    }
    return found;
}

/* Seeking the list opens every file of the process, so it waits for an address that may be code. */
static const struct mapping *find_in_list(struct space *space, struct jit *jit, uint64_t address)
{
    const struct mapping *mapping = space_mapping_at(space, address);

    if ((space->live || space->core) && jit->list_reading != space->reading && mapping &&
        mapping_may_execute(mapping))
        follow_list(space, jit);
    return mapping && jit->list.code ? mapping_table_find(&jit->list.code->placed, address) : NULL;
}

/* The descriptions that have lines and unwind rules come first. */
static const struct mapping *find_function(struct space *space, uint64_t address)
{
    const struct mapping *found = find_in_list(space, jit_of(space), address);

    for (struct jit *jit = space->jit; jit && !found; jit = jit->parent) {
        if (jit->reading != space->reading)
            follow_files(space, jit);

        if (jit == space->jit)
            found = find_in_dumps(space, jit, address);
        if (!found && jit->map)
            found = find_untimed(space, jit, jit->map, address);
        for (size_t i = jit->inherited.count; !found && i-- > 0;)
            found = mapping_table_find(&jit->inherited.items[i], address);
    }
    return found;
}

bool jit_locate(struct space *space, uint64_t address, struct location *location)
{
    const struct mapping *found = find_function(space, address);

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
    const struct jit_code *code = jit->dumps.count ? jit->dumps.items[0].reader.code : jit->map;
    const char *path = code ? code->object.path : "a perf map";

    if (code && (code->placed.count || (jit->dumps.count && jit->dumps.items[0].reader.position)))
        error_set(error, 0, "%s: some generated code is not in %s", space->name, path);
    else
        error_set(error, 0, "%s: its generated code has no names, for want of %s; give it by %s",
                  space->name, path,
                  setting_name(jit->dumps.count ? SETTING_SEARCH : SETTING_PERF_MAP));
}
