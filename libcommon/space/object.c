#include "space/object.h"

#include <stdlib.h>
#include <unistd.h>

#include "archive/zip.h"
#include "base/path.h"
#include "base/report.h"
#include "base/setting.h"
#include "space/state.h"

/* Enough for the program headers and the notes, and for any vDSO. */
#define MOST_HEADER_BYTES ((size_t)128 << 10)

/* How many mappings an object's first may lie before any other of its own. */
#define MOST_STEPS_TO_HEADER 1024

/* Small segments share the file's first page, so several mappings in a row may start with it. */
#define MOST_STEPS_AMONG_HEADERS 8

struct opening {
    struct space *space;
    const struct mapping *mapping;
    const char *build_id;
    struct mapped_object *object;

    struct elf_file *headers; /* from the process's memory; NULL when they cannot be read */
    struct error error;       /* why the likeliest file would not do */
};

/* What the process's memory says */

/* Reads the start of a mapping as an ELF file, which is most often cut short. */
static struct elf_file *read_from_memory(struct opening *opening, const struct mapping *mapping)
{
    struct space *space = opening->space;
    size_t size = MIN_OF(mapping->limit - mapping->start, MOST_HEADER_BYTES);
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct error ignored;

    if (space->core)
        size = MIN_OF(size, core_memory_from(space->core, mapping->start).size);
    space_append_source(space, mapping->start, size, &bytes);

    if (!span_starts_with(buffer_span(&bytes), ELFMAG, SELFMAG)) {
        opening->object->is_not_elf = bytes.size > 0;
        return NULL;
    }

    opening->object->header_address = mapping->start;
    return elf_file_open_buffer(&bytes, opening->object->path, &ignored);
}

static void read_headers(struct opening *opening)
{
    const struct mapping *first = NULL;
    const struct mapping *other = opening->mapping;

    for (size_t steps = MOST_STEPS_TO_HEADER; other && steps; steps--) {
        /* A device's memory may act on being read, and no loader shares what it maps. */
        if (other->offset == 0 && !(other->flags & MAPPING_SHARED) &&
            mapping_same_file(other, opening->mapping)) {
            first = other;
            steps = MIN_OF(steps, MOST_STEPS_AMONG_HEADERS);
        }
        other = mapping_table_before(&opening->space->mappings, other->start);
    }

    if (first)
        opening->headers = read_from_memory(opening, first);
}

/* Files */

/* A plain path comes first, since it outlasts the process. */
static char *find_handle(const struct opening *opening, const char *inside)
{
    const struct live_process *live = opening->space->live;
    AUTO_FREE char *outside =
        path_in_root(opening->space->context->settings.root, opening->object->path);
    const char *paths[] = {outside, inside};

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (live_is_mapped_file(live, opening->mapping, paths[i]) && access(paths[i], R_OK) == 0)
            return must_strdup(paths[i]);
    }

    AUTO_FREE char *handle = live_find_handle(live, opening->mapping);

    return handle && access(handle, R_OK) == 0 ? take_pointer(&handle) : NULL;
}

/* A core has tried every file of this name already. A recording had several builds at the path. */
static bool refuse_unknown_build(void *argument, const struct elf_file *candidate,
                                 struct error *error)
{
    const struct opening *opening = argument;
    AUTO_FREE char *path =
        path_in_root(opening->space->context->settings.root, opening->object->path);

    if (opening->space->core)
        return FAIL(error, "does not fit the process's addresses, so it is another build");
    return strcmp(candidate->path, path) != 0 ||
           FAIL(error, "several builds ran from this path; give the right one by %s",
                setting_name(SETTING_SEARCH));
}

static void accept_file(struct opening *opening, struct judgement *judgement)
{
    struct mapped_object *object = opening->object;

    object->file = take_pointer(&judgement->file);
    object->root = object->root ? object->root : take_pointer(&judgement->container_root);
    object->elf = take_pointer(&judgement->elf);
    object->identity = object->elf->mapping.identity;
    object->is_not_elf = false;

    /* A maps file may have been edited, so its mappings must fit the file too. */
    object->is_verified =
        opening->headers || (judgement->verdict == FILE_PROVEN && !opening->space->is_maps_file);

    /* A debug file has the names, and the dumped headers have the offsets. */
    if (object->elf->debug_only && opening->headers) {
        elf_file_close(object->elf);
        object->elf = take_pointer(&opening->headers);
    }
    report_note("%s: read from %s", object->path, object->file);
}

static void open_by_build_id(struct opening *opening)
{
    const struct space *space = opening->space;

    if (!space->objects->open_instead)
        return;

    struct module *module = space->objects->open_instead(space->context, opening->build_id,
                                                         OPEN_NEEDS_OFFSETS, &opening->error);

    if (module)
        object_take_module(opening->object, module);
    opening->object->is_verified = module;
}

static void find_file(struct opening *opening)
{
    const struct mapping *mapping = opening->mapping;
    const struct live_process *live = opening->space->live;
    struct object_table *table = opening->space->objects;
    struct mapped_object *object = opening->object;
    CLEANUP(judgement_deinit) struct judgement judgement;

    object->location = live ? live_path_inside(live, object->path) : NULL;
    object->root = live && live->root ? must_strdup(live->root) : NULL;

    AUTO_FREE char *handle = live ? find_handle(opening, object->location) : NULL;

    if (!handle || table->executable)
        read_headers(opening);

    struct evidence evidence = {
        .path = object->path,
        .offset = mapping->offset,
        .is_deleted = mapping_is_deleted(mapping),
        .build_id = opening->build_id,
        .headers = opening->headers,
        .device = mapping->device,
        .inode = mapping->inode,
        .generation = mapping->generation,
        .witness = live ? (struct witness){live->seen_ns, 0, true, true} : table->witness,
        .given = table->executable,
        .handle = handle,
        .container = object->root ? object->location : NULL,
        .containers = live ? NULL : &table->containers,
        .fits = mapping->flags & MAPPING_FILE_UNKNOWN ? refuse_unknown_build : NULL,
        .argument = opening,
    };

    judge_file(opening->space->context, &evidence, &judgement);
    opening->error = judgement.reason;
    object->is_not_elf |= judgement.verdict == FILE_NOT_ELF;
    object->is_refused = judgement.verdict == FILE_REFUSED;
    object->part_offset = judgement.part_offset;
    object->part_size = judgement.part_size;

    if (judgement.member) {
        AUTO_FREE char *outer = object->path;

        object->path = must_format("%s" ZIP_SEPARATOR "%s", outer, judgement.member);
    }

    if (judgement.elf)
        accept_file(opening, &judgement);
    else if (!opening->headers && opening->build_id)
        open_by_build_id(opening);
}

/* The vDSO */

static bool was_saved_here(const struct space *space)
{
    const struct mapping *mapping = mapping_table_from(&space->mappings, 0);

    while (mapping && !(mapping->flags & MAPPING_EXECUTE && mapping_has_file(mapping)))
        mapping = mapping_table_from(&space->mappings, mapping->limit);
    if (!mapping || !space->is_maps_file || space->context->settings.root)
        return false;

    struct file_identity file = file_identity_at(mapping->name.data);

    return file.inode && file.inode == mapping->inode && file.device == mapping->device;
}

static void find_vdso(struct opening *opening)
{
    const struct space *space = opening->space;
    struct mapped_object *object = opening->object;
    bool is_of_our_class = (opening->mapping->start > UINT32_MAX) == (UINTPTR_MAX > UINT32_MAX);

    object->elf = read_from_memory(opening, opening->mapping);
    object->is_not_elf = false;

    if (!object->elf && is_of_our_class && (space->live || was_saved_here(space))) {
        object->elf = elf_file_open_span(own_vdso(), VDSO_NAME, &opening->error);
        object->is_assumed = !space->live;
    }

    object->is_verified = object->is_whole = object->elf != NULL;
    error_set(&opening->error, 0, VDSO_NAME ": its bytes %s",
              space->live ? "cannot be read" : "were not saved, and it may be another kernel's");

    if (!object->elf && opening->build_id)
        open_by_build_id(opening);
}

/* The object */

static char *explain_failure(const struct opening *opening)
{
    const struct mapped_object *object = opening->object;
    const struct live_process *live = opening->space->live;

    if (object->is_not_elf && !opening->build_id)
        return must_format("%s: not an ELF file", object->path);
    if (!mapping_is_deleted(opening->mapping) || opening->build_id)
        return must_strdup(opening->error.message);

    return must_format("%s: was deleted or replaced while it was mapped%s", object->path,
                       !live          ? ""
                       : live->exited ? ", and the process has exited"
                                      : ", and only root can still open it");
}

struct mapped_object *object_open(struct space *space, const struct mapping *mapping,
                                  const char *build_id)
{
    struct mapped_object *object = must_calloc(1, sizeof *object);
    struct opening opening = {space, mapping, build_id, object};

    object->path = mapping_path(mapping);
    (mapping_is_vdso(mapping) ? find_vdso : find_file)(&opening);

    if (!object->elf && !object->module) {
        object->failure = explain_failure(&opening);
        object->elf = take_pointer(&opening.headers);
        object->is_verified = object->elf != NULL;
        object->build_id = object->claimed_id = build_id ? must_strdup(build_id) : NULL;
    }

    if (object->elf) {
        object->build_id = object->elf->build_id;
        object->layout = &object->elf->layout;
    }

    elf_file_close(opening.headers);
    return object;
}

void object_take_module(struct mapped_object *object, struct module *module)
{
    object->module = module;
    object->layout = module_layout(module);
    object->build_id = module_build_id(module);
    object->is_not_elf = object->is_refused = false;
}

bool object_may_be_generated(const struct mapped_object *object)
{
    return !object || object->is_generated ||
           (!object->layout && !object->build_id &&
            (object->is_not_elf || text_starts_with(text_of(object->path), "/memfd:")));
}

void object_close(struct mapped_object *object)
{
    elf_file_close(object->elf);
    free(object->path);
    free(object->failure);
    free(object->claimed_id);
    module_release(object->module);
    free(object->module_failure);
    free(object->file);
    free(object->location);
    free(object->root);
    free(object);
}

const struct elf_file *object_runtime_file(const struct mapped_object *object)
{
    if (object->elf && !object->elf->debug_only && (object->is_whole || !object->elf->truncated))
        return object->elf;
    return object->module ? module_runtime_file(object->module) : NULL;
}

bool object_covers(const struct mapped_object *object, const struct mapping *mapping)
{
    return object->part_size == 0 || mapping->offset - object->part_offset < object->part_size;
}

bool object_file_changed(const struct mapped_object *object)
{
    if (!object->file)
        return false;

    struct file_identity now = file_identity_at(object->file);

    /* Unlinking it, or a chmod, moves only this time. */
    now.changed_ns = object->identity.changed_ns;
    return !file_identity_equal(&now, &object->identity);
}
