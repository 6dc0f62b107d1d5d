/* Opening a space, and following its process. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "space/state.h"

/* A stream that never waits may still outlast a library. */
#define FRESH_SECONDS 1.0

/* Addresses that are nowhere must not have us spend more than this share of the time rereading. */
#define REREADING_SHARE 0.05
#define MOST_TIME_TO_SPARE 0.02

void space_forget_regions(struct space *space)
{
    arena_deinit(&space->region_failures);
    free(take_pointer(&space->regions));
    space->generation = ++space->context->rounds;
}

static bool open_maps(struct space *space, const char *path, bool is_typed, struct error *error)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct stat status;

    space->name = must_strdup(path);
    if (!(is_typed ? line_reader_open : line_reader_open_regular)(&reader, path, error))
        return false;

    /* The files of /proc have no size, and their times mean nothing. */
    if (fstat(reader.descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size)
        space->view.saved_ns = file_identity_of(&status).modified_ns;
    return mapping_list_read(&space->mappings, &reader, error);
}

static bool open_core(struct space *space, const char *path, struct error *error)
{
    if (!core_open(&space->core, space->context, path, space->view.executable, &space->mappings,
                   &space->threads, error))
        return false;

    space->name = must_strdup(space->core.file.header->path);
    space->view.core = &space->core;
    space->view.saved_ns = space->core.file.mapping.identity.modified_ns;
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
    space->view.live = &space->live;
    space->epoch = space->context->epoch;
    space->read_at = clock_seconds();
    space->time_to_spare = MOST_TIME_TO_SPARE;
    if (!live_init(&space->live, directory, pid, error))
        return false;

    perf_map_note_process(&space->perf_map, &space->live);
    return live_read_mappings(&space->live, &space->mappings, error);
}

struct space *space_allocate(struct context *context)
{
    struct space *space = must_calloc(1, sizeof *space);

    space->context = context;
    space->reading = 1;
    space->generation = ++context->rounds;
    space->view = (struct process_view){context, &space->mappings};
    return space;
}

struct space *space_open(struct context *context, const struct space_request *request,
                         struct error *error)
{
    AUTO_SPACE struct space *space = space_allocate(context);

    space->view.executable = request->executable;
    if (request->executable) {
        AUTO_ELF struct elf_file *executable = elf_file_open(request->executable, error);

        if (!executable)
            return NULL;
    }

    if (!(request->maps   ? open_maps(space, request->maps, true, error)
          : request->core ? open_core(space, request->core, error)
                          : open_process(space, request->pid, error)))
        return NULL;

    return take_pointer(&space);
}

void space_close(struct space *space)
{
    if (!space)
        return;

    for (size_t i = 0; i < space->objects.count; i++)
        object_close(space->objects.items[i]);
    free(space->objects.items);
    text_map_deinit(&space->newest_by_file);

    space_forget_regions(space);
    mapping_list_deinit(&space->mappings);

    space_forget_copies(space);
    free(space->uncopied.items);
    elf_file_close(space->program);
    free(space->copies.items);
    free(space->threads.items);

    perf_map_deinit(&space->perf_map);
    live_deinit(&space->live);
    core_deinit(&space->core);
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
    return space->view.core ? space->core.file.header : space->program;
}

uint64_t space_generation(const struct space *space)
{
    return space->generation;
}

const struct mapping *space_mapping_at(const struct space *space, uint64_t address)
{
    return mapping_list_find(&space->mappings, address);
}

uint64_t space_limit(const struct space *space)
{
    return space->mappings.count ? space->mappings.items[space->mappings.count - 1].limit : 0;
}

const struct core *space_core(const struct space *space)
{
    return space->view.core;
}

bool space_follow(struct space *space, bool after_miss)
{
    if (!space->view.live || space->is_lost)
        return false;

    double now = clock_seconds();
    double spare = space->time_to_spare + (now - space->read_at) * REREADING_SHARE;
    struct mapping_list mappings = {0};
    struct error error;

    if (after_miss ? spare <= 0
                   : space->epoch == space->context->epoch && now < space->read_at + FRESH_SECONDS)
        return false;

    if (!live_read_mappings(&space->live, &mappings, &error)) {
        space->is_lost = space->live.exited || error.code == 0;
        (space->is_one_of_many && space->is_lost ? report_note : report_warning)(
            "%s; answering from the mappings that it last had", error.message);
    } else if (mappings.count) {
        space_forget_regions(space);
        mapping_list_deinit(&space->mappings);
        space->mappings = mappings;
    }

    space->reading++;
    space->epoch = space->context->epoch;
    space->read_at = clock_seconds();
    space->time_to_spare =
        MIN_OF(spare, MOST_TIME_TO_SPARE) - (after_miss ? space->read_at - now : 0);
    return true;
}

bool space_jit_symbol(struct space *space, uint64_t address, struct index_symbol *symbol)
{
    if (!space->view.live)
        return false;

    if (space->perf_map_reading != space->reading)
        perf_map_follow(&space->perf_map, &space->live);
    space->perf_map_reading = space->reading;
    return perf_map_find(&space->perf_map, address, symbol);
}

const char *space_jit_path(const struct space *space)
{
    return space->perf_map.path;
}
