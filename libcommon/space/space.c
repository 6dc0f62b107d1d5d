/* Opening a space, and following its process. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "space/jit.h"
#include "space/live_threads.h"
#include "space/state.h"

/* A stream that never waits may still outlast a library. */
#define FRESH_SECONDS 1.0

/* Addresses that are nowhere must not have us spend more than this share of the time rereading. */
#define REREADING_SHARE 0.05
#define MOST_TIME_TO_SPARE 0.02

static bool open_maps(struct space *space, const char *path, bool is_typed, struct error *error)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct stat status;

    space->name = must_strdup(path);
    space->is_maps_file = true;
    if (!(is_typed ? line_reader_open : line_reader_open_regular)(&reader, path, error))
        return false;

    /* The files of /proc have no size, and their times mean nothing. */
    if (fstat(reader.descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size)
        space_witness(space)->saved_ns = file_identity_of(&status).modified_ns;
    return mapping_table_read(&space->mappings, &reader, error);
}

static bool open_core(struct space *space, const char *path, struct error *error)
{
    struct core *core = space->core = must_calloc(1, sizeof *core);

    if (!core_open(core, space->context, path, space->objects->executable, &space->mappings,
                   &space->threads, error))
        return false;

    space->name = must_strdup(core->file.header->path);
    space->pid = core->pid;
    space_witness(space)->saved_ns = core->file.mapping.identity.modified_ns;
    return true;
}

static bool open_process(struct space *space, unsigned pid, struct error *error)
{
    AUTO_FREE char *name = must_format("/proc/%u", pid);
    AUTO_FREE char *directory = path_in_root(space->context->settings.root, name);

    if (live_is_snapshot(directory)) {
        AUTO_FREE char *maps_name = path_join(name, "maps");
        AUTO_FREE char *maps = path_in_root(space->context->settings.root, maps_name);

        return open_maps(space, maps, false, error);
    }

    space->name = must_format("process %u", pid);
    space->pid = pid;
    space->live = must_calloc(1, sizeof *space->live);
    space->epoch = space->context->epoch;
    space->read_at = clock_seconds();
    space->time_to_spare = MOST_TIME_TO_SPARE;
    if (!live_init(space->live, directory, pid, error))
        return false;

    jit_note_process(space);
    return live_read_mappings(space->live, &space->mappings, error);
}

/* Without `objects`, it gets a table of its own. */
static struct space *allocate(struct context *context, char *name, struct object_table *objects)
{
    struct space *space = must_calloc(1, sizeof *space);

    space->context = context;
    space->name = name;
    space->objects = objects ? objects : must_calloc(1, sizeof *objects);
    space->objects->holders++;
    space->snapshot_memory = -1;
    space->reading = 1;
    space->generation = ++context->rounds;
    return space;
}

struct space *space_create(struct context *context, const char *name)
{
    struct space *space = allocate(context, must_strdup(name), NULL);

    space->objects->open_instead = module_open_instead;
    return space;
}

struct space *space_create_beside(const struct space *model, unsigned pid)
{
    struct space *space = allocate(model->context, must_format("process %u", pid), model->objects);

    space->pid = pid;
    return space;
}

struct space *space_open(struct context *context, const struct space_request *request,
                         struct error *error)
{
    AUTO_SPACE struct space *space = allocate(context, NULL, NULL);

    space_set_executable(space, request->executable);
    if (request->executable) {
        AUTO_ELF struct elf_file *executable = elf_file_open(request->executable, error);

        if (!executable)
            return NULL;
    }

    if (!(request->maps   ? open_maps(space, request->maps, true, error)
          : request->core ? open_core(space, request->core, error)
                          : open_process(space, request->pid, error)))
        return NULL;
    if (request->perf_map && !jit_use_perf_map(space, request->perf_map, error))
        return NULL;

    return take_pointer(&space);
}

void space_close(struct space *space)
{
    if (!space)
        return;

    jit_close(space->jit);
    object_table_release(space->objects);
    space_forget_regions(space);
    mapping_table_deinit(&space->mappings);

    space_forget_copies(space);
    free(space->uncopied.items);
    elf_file_close(space->program);
    free(space->copies.items);
    free(space->threads.items);

    if (space->source.close)
        space->source.close(space->source.state);
    if (space->live)
        live_deinit(space->live);
    if (space->core)
        core_deinit(space->core);

    free(space->live);
    free(space->core);
    free(space->name);
    free(space);
}

void space_close_pointee(struct space **space)
{
    space_close(take_pointer(space));
}

const struct thread_list *space_threads(const struct space *space)
{
    return &space->threads;
}

const struct elf_file *space_process_header(const struct space *space)
{
    return space->core ? space->core->file.header : space->program;
}

uint64_t space_generation(const struct space *space)
{
    return space->generation | space->objects->changes << 40;
}

const struct mapping *space_mapping_at(const struct space *space, uint64_t address)
{
    return mapping_table_find(&space->mappings, address);
}

const struct mapping_table *space_mappings(const struct space *space)
{
    return &space->mappings;
}

uint64_t space_limit(const struct space *space)
{
    const struct mapping *last = mapping_table_before(&space->mappings, UINT64_MAX);

    return last ? last->limit : 0;
}

const struct core *space_core(const struct space *space)
{
    return space->core;
}

const struct live_process *space_live(const struct space *space)
{
    return space->live;
}

bool space_follow(struct space *space, bool after_miss)
{
    space->is_snapshot &= space->epoch == space->context->epoch;
    if (!space->live || space->is_lost || space->is_snapshot)
        return false;

    /* This runs for each address, so it asks the cheaper clock. */
    if (!after_miss && space->epoch == space->context->epoch &&
        (double)clock_ns(CLOCK_MONOTONIC_COARSE) / 1e9 < space->read_at + FRESH_SECONDS)
        return false;

    double now = clock_seconds();
    double spare = space->time_to_spare + (now - space->read_at) * REREADING_SHARE;
    struct mapping_table mappings = {0};
    struct error error;

    if (after_miss && spare <= 0)
        return false;

    if (!live_read_mappings(space->live, &mappings, &error)) {
        space->is_lost = space->live->exited || error.code == 0;
        (space->is_one_of_many && space->is_lost ? report_note : report_warning)(
            "%s; answering from the mappings that it last had", error.message);
    } else if (mappings.count) {
        space_replace_mappings(space, mappings);
    }

    space->reading++;
    space->epoch = space->context->epoch;
    space->read_at = clock_seconds();
    space->time_to_spare =
        MIN_OF(spare, MOST_TIME_TO_SPARE) - (after_miss ? space->read_at - now : 0);
    return true;
}

void space_drop_snapshot(struct space *space)
{
    space_forget_copies(space);
    space->uncopied.count = 0;
    space->is_snapshot = false;
}

void space_list_threads(const struct space *space, struct thread_list *threads)
{
    struct live_threads live =
        space->live ? live_list_threads(space->live) : (struct live_threads){0};

    threads->count = 0;
    for (size_t i = 0; !space->live && i < space->threads.count; i++)
        *ARRAY_PUSH(threads) = space->threads.items[i];

    for (size_t i = 0; i < live.count; i++) {
        struct thread *thread = ARRAY_PUSH(threads);

        *thread = (struct thread){live.items[i]};
        live_read_name_and_state(space->live, thread);
    }
    free(live.items);
}
