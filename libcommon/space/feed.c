/* A space whose caller says what is in it, as a profile's records do. */
#include <errno.h>

#include "base/path.h"
#include "base/sort.h"
#include "locate/locate.h"
#include "space/state.h"

/* With no ID to go by, a file of that name which the user gave comes first. */
static struct module *open_by_name(struct context *context, const struct mapping *mapping,
                                   const char *path, struct error *error)
{
    CLEANUP(search_deinit) struct search search = {context};
    struct request request = {WANT_EXECUTABLE, REACH_NAMED, .name = path_name(path)};
    AUTO_ELF struct elf_file *given = locate_file(&search, &request);

    if (given)
        return module_open(context, &(struct module_origin){given->path}, error);
    if (!mapping_is_deleted(mapping) && !(mapping->flags & MAPPING_IS_UNPROVEN))
        return module_open_named(context, path, NULL, true, error);

    error_set(error, 0, "%s: %s, and its build ID was not recorded; give the right one by --search",
              path,
              mapping_is_deleted(mapping) ? "was deleted" : "is not the file that was mapped");
    return NULL;
}

/* The record is all that is known of the mapping, and the module is all that is needed. */
static void open_by_module(struct context *context, const struct mapping *mapping,
                           struct mapped_object *object)
{
    const char *path = mapping_is_vdso(mapping) ? NULL : object->path;
    struct error error;

    if (mapping->build_id)
        object->module = module_open_named(context, path, mapping->build_id, true, &error);
    else if (path)
        object->module = open_by_name(context, mapping, path, &error);
    else
        error_set(&error, 0, VDSO_NAME ": its build ID is unknown, and it may be another kernel's");

    if (object->module) {
        object->layout = module_layout(object->module);
        object->build_id = module_build_id(object->module);
        object->is_verified = mapping->build_id || mapping->flags & MAPPING_IS_PROVEN;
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

void space_remove_mappings(struct space *space, uint64_t start, uint64_t limit)
{
    if (mapping_list_overlaps(&space->mappings, start, limit)) {
        space_forget_regions(space);
        mapping_list_cut(&space->mappings, start, limit);
    }
}

void space_add_build_id(struct space *space, struct text path, const char *build_id)
{
    for (size_t i = 0; i < space->mappings.count; i++) {
        struct mapping *mapping = &space->mappings.items[i];

        if (!mapping->build_id && text_equal(mapping->name, path)) {
            space_forget_regions(space);
            mapping->build_id = arena_copy(&space->mappings.names, text_of(build_id)).data;
        }
    }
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
