/* A space whose caller says what is in it, as a profile's records do. */
#include <errno.h>

#include "base/sort.h"
#include "space/state.h"

/* The record is all that is known of the mapping, and its module is all that is needed of a file.
 */
static void open_by_module(struct context *context, const struct mapping *mapping,
                           struct mapped_object *object)
{
    const char *path = mapping_is_vdso(mapping) ? NULL : object->path;
    struct error error;

    if (path || mapping->build_id)
        object->module = module_open_named(context, path, mapping->build_id, true, &error);
    else
        error_set(&error, 0, VDSO_NAME ": its build ID is unknown, and it may be another kernel's");

    if (object->module) {
        object->layout = module_layout(object->module);
        object->build_id = module_build_id(object->module);
        object->is_verified = mapping->build_id != NULL;
    } else {
        object->failure = must_strdup(error.message);
        object->build_id = object->claimed_id =
            mapping->build_id ? must_strdup(mapping->build_id) : NULL;
        object->is_not_elf = error.code == ENOEXEC;
    }
}

struct space *space_create(struct context *context, const char *name)
{
    struct space *space = space_allocate(context);

    space->name = must_strdup(name);
    space->view.open_object = open_by_module;
    return space;
}

void space_add_mapping(struct space *space, struct mapping mapping)
{
    space_forget_regions(space);
    mapping_list_overlay(&space->mappings, mapping);
}

void space_copy_mappings(struct space *space, const struct space *from)
{
    space_forget_regions(space);
    mapping_list_deinit(&space->mappings);

    for (size_t i = 0; from && i < from->mappings.count; i++)
        mapping_list_add(&space->mappings, from->mappings.items[i]);
}

void space_add_thread(struct space *space, const struct thread *thread)
{
    *ARRAY_PUSH(&space->threads) = *thread;
}

void space_add_memory(struct space *space, uint64_t address, struct buffer *bytes)
{
    struct copied_memory *copies = space->copies.items;
    size_t position = count_keys_up_to(copies, space->copies.count, sizeof *copies, address);

    (void)ARRAY_PUSH(&space->copies);
    copies = space->copies.items;
    memmove(copies + position + 1, copies + position,
            (space->copies.count - 1 - position) * sizeof *copies);

    copies[position] = (struct copied_memory){address, *bytes};
    *bytes = (struct buffer){0};
}
