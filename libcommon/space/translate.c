/* From an address to an object and a vaddr, by way of the mappings around it. */
#include <inttypes.h>
#include <stdlib.h>

#include "space/state.h"

/* How many mappings on each side have a say in a mapping's bias, or may own anonymous memory. */
#define REACH ((size_t)12)

/* Inode numbers are reused, so a library that was unloaded, rebuilt and loaded may look the same.
 */
static bool is_current(const struct space *space, struct mapped_object *object)
{
    if (object->reading != space->reading && !space->is_lost && object_file_changed(object))
        return false;

    object->reading = space->reading;
    return true;
}

static struct mapped_object *object_of(struct space *space, const struct mapping *mapping)
{
    AUTO_FREE char *key =
        must_format("%" PRIx64 " %" PRIx64 " %s %s", mapping->device, mapping->inode,
                    mapping->build_id ? mapping->build_id : "", mapping->name.data);
    uint64_t *newest = text_map_insert(&space->newest_by_file, text_of(key));
    struct mapped_object *first = *newest ? space->objects.items[*newest - 1] : NULL;
    struct mapped_object *object = first;

    while (object && !object_covers(object, mapping))
        object = object->same_file;
    if (object && is_current(space, object))
        return object;

    object = object_open(&space->view, mapping);
    object->same_file = first;
    object->reading = space->reading;
    *ARRAY_PUSH(&space->objects) = object;
    *newest = space->objects.count;
    return object;
}

/* With the offset counted from the start of the object, which may lie inside a zip. */
static struct mapping within_object(const struct mapped_object *object, struct mapping mapping)
{
    const struct elf_segment *code = layout_find_segment(object->layout, PT_LOAD);

    /* The vDSO is mapped whole, with the section headers that follow its one segment. */
    if (mapping_is_vdso(&mapping) && code && code->file_size < mapping.limit - mapping.start)
        mapping.limit -= (mapping.limit - mapping.start - code->file_size) & -(uint64_t)4096;

    mapping.offset -= object->part_offset;
    return mapping;
}

static void place(struct space *space, size_t number, struct region *region)
{
    const struct mapping *mappings = space->mappings.items;
    const struct mapped_object *object = region->object;
    struct mapping own = within_object(object, mappings[number]);
    struct mapping neighbours[2 * REACH + 1];
    size_t end = MIN_OF(number + REACH + 1, space->mappings.count);
    size_t count = 0;
    struct error error;

    for (size_t i = number - MIN_OF(number, REACH); i < end; i++) {
        if (mapping_same_file(&mappings[i], &own) && object_covers(object, &mappings[i]))
            neighbours[count++] = within_object(object, mappings[i]);
    }

    region->is_placed =
        bias_among_neighbours(object->layout, &own, neighbours, count, &region->placement, &error);

    if (region->is_placed && region->placement.contradicted && !object->is_verified)
        region->is_placed = FAIL(&error, "its segments do not fit the mappings, so it is not the "
                                         "file that was mapped");
    if (region->is_placed)
        return;

    error_prefix(&error, object->path);
    region->failure = arena_copy(&space->region_failures, text_of(error.message)).data;
}

/* Its object is NULL for memory that is no file's. */
static const struct region *region_at(struct space *space, size_t number)
{
    if (!space->regions)
        space->regions = must_calloc(space->mappings.count, sizeof *space->regions);

    const struct mapping *mapping = &space->mappings.items[number];
    struct region *region = &space->regions[number];

    if (region->reading == space->reading)
        return region;
    region->reading = space->reading;

    if (!mapping_has_file(mapping) && !mapping_is_vdso(mapping))
        return region;

    struct mapped_object *object = object_of(space, mapping);

    if (object != region->object) {
        *region = (struct region){.object = object, .reading = space->reading};
        if (object->layout)
            place(space, number, region);
    }
    return region;
}

static bool fill_in(struct location *location, struct mapped_object *object, uint64_t bias,
                    uint64_t address)
{
    const struct elf_segment *segment = layout_segment_at(object->layout, address - bias);

    if (!segment)
        return false;

    location->object = object;
    location->bias = bias;
    location->vaddr = address - bias;
    location->is_code = segment->flags & PF_X;
    location->has_offset = location->vaddr - segment->vaddr < segment->file_size;
    location->offset = segment->offset + (location->vaddr - segment->vaddr);
    return true;
}

/* The tail of .bss is anonymous memory, and so is text that was moved to huge pages. */
static bool adopt(struct space *space, size_t number, uint64_t address, struct location *location)
{
    const struct mapping *mapping = &space->mappings.items[number];

    for (size_t step = 1; step <= 2 * REACH; step++) {
        size_t other = step % 2 ? number - (step + 1) / 2 : number + step / 2;

        if (other >= space->mappings.count || mapping_is_vdso(&space->mappings.items[other]))
            continue;

        const struct region *region = region_at(space, other);
        struct location found = *location;

        if (region->is_placed && region->placement.corroborated &&
            fill_in(&found, region->object, region->placement.bias, address) &&
            (!found.is_code || mapping_may_execute(mapping))) {
            *location = found;
            return true;
        }
    }
    return false;
}

static bool locate_in_file(const struct region *region, const struct mapping *mapping,
                           uint64_t address, struct location *location, struct error *error)
{
    struct mapped_object *object = region->object;
    struct mapping own = within_object(object, *mapping);
    struct placement placement = region->placement;

    location->object = object;

    if (!region->is_placed && !placement.ambiguous)
        return FAIL(error, "%s", region->failure);

    if (!region->is_placed && !bias_of_mapping(object->layout, &own, &address, &placement, error)) {
        error_prefix(error, object->path);
        return false;
    }

    return fill_in(location, object, placement.bias, address) ||
           FAIL(error, "%s: 0x%" PRIx64 " is in the padding between load segments", object->path,
                address);
}

static bool locate_once(struct space *space, uint64_t address, struct location *location,
                        struct error *error)
{
    const struct mapping *mapping = mapping_list_find(&space->mappings, address);

    *location = (struct location){0};
    if (!mapping)
        return FAIL(error, "%s: 0x%" PRIx64 " is not mapped%s", space->name, address,
                    space->live.exited ? " as far as is known; the process has exited" : "");

    size_t number = (size_t)(mapping - space->mappings.items);
    const struct region *region = region_at(space, number);
    struct mapped_object *object = region->object;

    location->start = mapping->start;
    location->limit = mapping->limit;

    if (object && object->layout)
        return locate_in_file(region, mapping, address, location, error);
    if (adopt(space, number, address, location))
        return true;

    location->object = object;
    if (object)
        return FAIL(error, "%s", object->failure);
    return FAIL(error, "%s: 0x%" PRIx64 " is in %s, which is no part of an ELF file", space->name,
                address, mapping->name.size ? mapping->name.data : "anonymous memory");
}

bool space_locate(struct space *space, uint64_t address, struct location *location,
                  struct error *error)
{
    space_follow(space, false);

    return locate_once(space, address, location, error) ||
           (space_follow(space, true) && locate_once(space, address, location, error));
}

/* In a core by gcore, any mapping that was left out may be code; but an object has several. */
static bool is_surely_code(const struct space *space, size_t number)
{
    const struct mapping *mapping = &space->mappings.items[number];

    /* JIT compilers share their code with themselves; loaders do not. */
    if (mapping->flags & MAPPING_SHARED)
        return false;

    return mapping->flags & MAPPING_EXECUTE ||
           (mapping_may_execute(mapping) && number + 1 < space->mappings.count &&
            mapping_same_file(mapping, mapping + 1) && !space->regions[number].object->layout);
}

void space_visit(struct space *space, mapping_visitor *visit, void *context)
{
    for (size_t i = 0; i < space->mappings.count; i++) {
        const struct mapping *mapping = &space->mappings.items[i];
        const struct region *region = region_at(space, i);
        struct mapped_object *object = region->object;
        struct location location = {object, mapping->start, mapping->limit};
        struct error error;

        if (region->is_placed) {
            location.bias = region->placement.bias;
            location.vaddr = mapping->start - location.bias;
            location.is_code = region->placement.segment->flags & PF_X;
            location.has_offset = true;
            location.offset = within_object(object, *mapping).offset;
            visit(context, &location, NULL);
        } else if (!(object && object->layout) && adopt(space, i, mapping->start, &location)) {
            visit(context, &location, NULL);
        } else if (object && !object->is_not_elf && is_surely_code(space, i)) {
            error_set(&error, 0, "%s", object->layout ? region->failure : object->failure);
            visit(context, &location, &error);
        }
    }
}
