/* Opening a space, following its process, and reaching the indexes of its objects. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "process/memory_image.h"
#include "process/space_state.h"

/* A stream that never waits may still outlast a library. */
#define FRESH_SECONDS 1.0

/* Addresses that are nowhere must not have us spend more than this share of the time rereading. */
#define REREADING_SHARE 0.05
#define MOST_TIME_TO_SPARE 0.02

static void forget_regions(struct space *space)
{
    for (size_t i = 0; space->regions && i < space->mappings.count; i++)
        free(space->regions[i].failure);
    free(take_pointer(&space->regions));
    mapping_list_deinit(&space->mappings);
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
    struct elf_file *elf = elf_file_open(path, error);

    if (!elf)
        return false;

    space->name = must_strdup(path);
    space->view.core = &space->core;
    space->view.saved_ns = elf->mapping.identity.modified_ns;
    return core_init(&space->core, elf, &space->mappings, error);
}

static bool open_process(struct space *space, unsigned pid, struct error *error)
{
    AUTO_FREE char *name = must_format("/proc/%u", pid);
    AUTO_FREE char *directory = path_in_root(space->view.root, name);

    if (live_is_snapshot(directory)) {
        AUTO_FREE char *maps_name = path_join(name, "maps");
        AUTO_FREE char *maps = path_in_root(space->view.root, maps_name);

        return open_maps(space, maps, false, error);
    }

    space->name = must_format("process %u", pid);
    space->view.live = &space->live;
    space->waits_seen = line_reader_waits();
    space->read_at = clock_seconds();
    space->time_to_spare = MOST_TIME_TO_SPARE;
    if (!live_init(&space->live, directory, pid, error))
        return false;

    perf_map_note_process(&space->perf_map, &space->live);
    return live_read_mappings(&space->live, &space->mappings, error);
}

struct space *space_open(const struct space_request *request, struct registry *registry,
                         struct error *error)
{
    AUTO_SPACE struct space *space = must_calloc(1, sizeof *space);

    space->registry = registry;
    space->epoch = 1;
    space->view = (struct process_view){.mappings = &space->mappings,
                                        .root = registry->options->search.root,
                                        .executable = request->executable};

    if (request->executable) {
        AUTO_ELF struct elf_file *executable = elf_file_open(request->executable, error);

        if (!executable)
            return NULL;
    }

    if (!(request->maps   ? open_maps(space, request->maps, true, error)
          : request->core ? open_core(space, request->core, error)
                          : open_process(space, request->pid, error)))
        return NULL;

    space->regions = must_calloc(space->mappings.count, sizeof *space->regions);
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

    forget_regions(space);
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

    if (after_miss
            ? spare <= 0
            : space->waits_seen == line_reader_waits() && now < space->read_at + FRESH_SECONDS)
        return false;

    if (!live_read_mappings(&space->live, &mappings, &error)) {
        space->is_lost = space->live.exited || error.code == 0;
        report_warning("%s; answering from the mappings that it last had", error.message);
    } else if (mappings.count) {
        forget_regions(space);
        space->mappings = mappings;
        space->regions = must_calloc(mappings.count, sizeof *space->regions);
    }

    space->epoch++;
    space->waits_seen = line_reader_waits();
    space->read_at = clock_seconds();
    space->time_to_spare =
        MIN_OF(spare, MOST_TIME_TO_SPARE) - (after_miss ? space->read_at - now : 0);
    return true;
}

static struct index *open_in_memory(struct space *space, const struct mapped_object *object,
                                    struct span bytes, struct error *error)
{
    struct index_origin origin = {object->path, .bytes = bytes, .build_id = object->build_id};

    return registry_open(space->registry, &origin, error);
}

static struct index *open_own_bytes(struct space *space, struct mapped_object *object,
                                    struct error *error)
{
    struct index_origin origin = {
        .path = object->file,
        .offset = object->part_offset,
        .size = object->part_size,
        .location = object->location,
        .object_root = object->root,
        .build_id = object->build_id,
    };

    if (object->is_assumed)
        report_warning("%s: not in a maps file, so the running kernel's is used", object->path);
    object->is_assumed = false;

    if (object->is_whole)
        return open_in_memory(space, object, object->elf->bytes, error);

    if (!object->file)
        error_set(error, 0, "%s", object->failure);
    else if (object_file_changed(object))
        error_set(error, 0, "%s: has changed or gone since it was first read", object->path);
    else
        return registry_open(space->registry, &origin, error);
    return NULL;
}

/* prelink moves a binary and keeps its ID. */
static bool check_same_vaddrs(const struct mapped_object *object, const struct index *index,
                              struct error *error)
{
    const struct elf_segment *mapped = layout_find_segment(&object->elf->layout, PT_LOAD);
    const struct elf_segment *found = layout_find_segment(index_layout(index), PT_LOAD);

    return !mapped || !found || mapped->vaddr == found->vaddr ||
           FAIL(error, "%s: has the build ID, but was prelinked elsewhere", index_path(index));
}

static struct index *open_by_id(struct space *space, const struct mapped_object *object,
                                struct error *error)
{
    struct index *index = registry_open_build_id(space->registry, object->build_id, false, error);

    return index && check_same_vaddrs(object, index, error) ? index : NULL;
}

static struct index *open_from_process(struct space *space, const struct mapped_object *object)
{
    CLEANUP(buffer_deinit) struct buffer image = {0};
    struct error ignored;

    if (!space->view.live || object->file || !memory_image_read(&space->live, object, &image))
        return NULL;

    report_warning("%s; reading its exported symbols from the process's memory", object->failure);
    return open_in_memory(space, object, buffer_span(&image), &ignored);
}

static struct index *open_index(struct space *space, struct mapped_object *object,
                                struct error *error)
{
    struct index *index = open_own_bytes(space, object, error);
    struct error by_id;

    if (!index && object->build_id) {
        report_note("%s; looking for its build ID", error->message);
        index = open_by_id(space, object, &by_id);
        if (!index)
            registry_explain_both(error, &by_id);
    }
    return index || !object->elf ? index : open_from_process(space, object);
}

struct index *space_index(struct space *space, struct mapped_object *object, struct error *error)
{
    if (object->index && object->index_generation == space->registry->generation)
        return object->index;

    if (object->index_failure && object->index_waits == line_reader_waits()) {
        error_set(error, 0, "%s", object->index_failure);
        return NULL;
    }

    object->index = open_index(space, object, error);
    object->index_generation = space->registry->generation;
    object->index_waits = line_reader_waits();
    free(object->index_failure);
    object->index_failure = object->index ? NULL : must_strdup(error->message);
    return object->index;
}

bool space_jit_symbol(struct space *space, uint64_t address, struct index_symbol *symbol)
{
    if (!space->view.live)
        return false;

    if (space->perf_map_epoch != space->epoch)
        perf_map_follow(&space->perf_map, &space->live);
    space->perf_map_epoch = space->epoch;
    return perf_map_find(&space->perf_map, address, symbol);
}

const char *space_jit_path(const struct space *space)
{
    return space->perf_map.path;
}
