/* From an object of a space to its module. */
#include <stdlib.h>

#include "base/report.h"
#include "space/memory_image.h"
#include "space/state.h"

static struct module *open_in_memory(struct space *space, const struct mapped_object *object,
                                     struct span bytes, struct error *error)
{
    struct module_origin origin = {object->path, .bytes = bytes, .build_id = object->build_id};

    return module_open(space->context, &origin, error);
}

static struct module *open_own_bytes(struct space *space, struct mapped_object *object,
                                     unsigned flags, struct error *error)
{
    struct module_origin origin = {
        .path = object->file,
        .offset = object->part_offset,
        .size = object->part_size,
        .location = object->location,
        .object_root = object->root,
        .build_id = object->build_id,
        .must_not_wait = flags & OPEN_NO_WAIT,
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
        return module_open(space->context, &origin, error);
    return NULL;
}

/* The error says why its own file would not do, and a failure adds to that. */
static struct module *open_by_id(struct space *space, const struct mapped_object *object,
                                 unsigned flags, struct error *error)
{
    struct error by_path = *error;

    report_note("%s; looking for its build ID", error->message);

    AUTO_MODULE struct module *module =
        module_open_instead(space->context, object->build_id, flags, error);
    const struct elf_segment *mapped = layout_find_segment(object->layout, PT_LOAD);
    const struct elf_segment *found =
        module ? layout_find_segment(module_layout(module), PT_LOAD) : NULL;

    /* prelink moves a binary and keeps its ID. */
    if (!mapped || !found || mapped->vaddr == found->vaddr)
        return take_pointer(&module);

    error_set(error, 0, "%s; %s: has the build ID, but was prelinked elsewhere", by_path.message,
              module_path(module));
    return NULL;
}

static struct module *open_from_process(struct space *space, const struct mapped_object *object)
{
    CLEANUP(buffer_deinit) struct buffer image = {0};
    struct error ignored;

    if (object->file || !memory_image_read(space, object, &image))
        return NULL;

    report_warning("%s; reading its exported symbols from the process's memory", object->failure);
    return open_in_memory(space, object, buffer_span(&image), &ignored);
}

static struct module *open_module(struct space *space, struct mapped_object *object, unsigned flags,
                                  struct error *error)
{
    struct module *module = open_own_bytes(space, object, flags, error);

    if (!module && error->kind != ERROR_PENDING && object->build_id && object->layout)
        module = open_by_id(space, object, flags, error);
    return module || !object->elf || error->kind == ERROR_PENDING
               ? module
               : open_from_process(space, object);
}

struct module *space_open_module(struct space *space, struct mapped_object *object, unsigned flags,
                                 struct error *error)
{
    if (object->module)
        return object->module;

    if (object->module_failure && object->module_epoch == space->context->epoch) {
        error_set(error, 0, "%s", object->module_failure);
        return NULL;
    }

    free(take_pointer(&object->module_failure));
    object->module = open_module(space, object, flags, error);
    object->module_epoch = space->context->epoch;

    if (!object->module && error->kind != ERROR_PENDING)
        object->module_failure = must_strdup(error->message);
    return object->module;
}
