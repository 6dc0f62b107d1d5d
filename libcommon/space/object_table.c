#include "space/object_table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "space/state.h"

void object_table_release(struct object_table *table)
{
    if (--table->holders)
        return;

    for (size_t i = 0; i < table->count; i++)
        object_close(table->items[i]);

    free(table->items);
    text_map_deinit(&table->newest_by_file);
    number_map_deinit(&table->by_module);
    string_list_deinit(&table->containers.roots);
    string_list_deinit(&table->late_ids);
    text_map_deinit(&table->late_id_by_path);
    free(table);
}

void space_add_build_id(struct space *space, struct text path, const char *build_id)
{
    struct object_table *table = space->objects;

    if (build_id)
        string_list_add(&table->late_ids, build_id);
    *text_map_insert(&table->late_id_by_path, path) = build_id ? table->late_ids.count : 0;
    table->changes++;
}

void space_retry_missing_files(struct space *space)
{
    struct object_table *table = space->objects;
    bool has_any = false;

    for (size_t i = 0; i < table->count; i++) {
        struct mapped_object *object = table->items[i];

        object->is_due_retry = object->failure && !object->is_not_elf && !object->module;
        has_any |= object->is_due_retry;
    }
    table->changes += has_any;
}

/* Inode numbers are reused, so a library that was rebuilt and loaded again may look the same. */
static bool is_current(const struct space *space, struct mapped_object *object)
{
    if (object->reading != space->reading && !space->is_lost && object_file_changed(object))
        return false;

    object->reading = space->reading;
    return true;
}

struct mapped_object *space_object_of(struct space *space, const struct mapping *mapping)
{
    struct object_table *table = space->objects;
    const uint64_t *late_id = text_map_find(&table->late_id_by_path, mapping->name);
    struct mapping known = *mapping;

    if (!known.build_id && late_id && *late_id)
        known.build_id = table->late_ids.items[*late_id - 1];

    AUTO_FREE char *key =
        must_format("%" PRIx64 " %" PRIx64 " %" PRIx32 " %s %s", known.device, known.inode,
                    known.generation, known.build_id ? known.build_id : "", known.name.data);
    uint64_t *newest = text_map_insert(&table->newest_by_file, text_of(key));
    struct mapped_object *first = *newest ? table->items[*newest - 1] : NULL;
    struct mapped_object *object = first;

    while (object && !object_covers(object, mapping))
        object = object->same_file;
    if (object && !object->is_due_retry && is_current(space, object))
        return object;

    struct mapped_object *missing = object && object->is_due_retry ? object : NULL;

    object = object_open(space, mapping, known.build_id);
    if (missing && object->failure) {
        object_close(object);
        missing->is_due_retry = false;
        return missing;
    }

    object->same_file = first;
    object->reading = space->reading;
    *ARRAY_PUSH(table) = object;
    *newest = table->count;
    return object;
}

struct mapped_object *space_add_module(struct space *space, uint64_t start, uint64_t limit,
                                       const char *name, struct module *module, uint64_t bias)
{
    struct object_table *table = space->objects;
    uint64_t position = number_map_get(&table->by_module, (uintptr_t)module);
    struct mapped_object *object =
        position ? table->items[position - 1] : must_calloc(1, sizeof *object);

    if (!position) {
        object->path = must_strdup(name);
        object->is_verified = true;
        object_take_module(object, module_hold(module));
        *ARRAY_PUSH(table) = object;
        number_map_put(&table->by_module, (uintptr_t)module, table->count);
    }

    space_add_mapping(space, (struct mapping){start, limit, start - bias, .name = text_of(name),
                                              .object = object});
    return object;
}
