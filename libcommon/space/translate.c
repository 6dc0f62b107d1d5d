/* From an address to an object and a vaddr, by way of the mappings around it. */
#include <inttypes.h>
#include <stdlib.h>

#include "space/state.h"

/* How many mappings on each side have a say in a mapping's bias, or may own anonymous memory. */
#define REACH ((size_t)12)

void space_forget_regions(struct space *space)
{
    for (size_t i = 0; i < space->regions.count; i++)
        free(space->regions.items[i].failure);

    free(space->regions.items);
    memset(&space->regions, 0, sizeof space->regions);
    number_map_deinit(&space->region_by_start);
}

/* Fills in the mappings within reach, by address, and returns the position of this one. */
static size_t gather_neighbours(const struct space *space, const struct mapping *mapping,
                                const struct mapping **neighbours, size_t *count)
{
    const struct mapping *next = mapping;
    size_t position = 0;

    for (const struct mapping *below;
         position < REACH && (below = mapping_table_before(&space->mappings, next->start));
         position++)
        next = below;

    for (*count = 0; next && *count <= position + REACH;
         next = mapping_table_from(&space->mappings, next->limit))
        neighbours[(*count)++] = next;
    return position;
}

/* With the offset counted from the start of the object, which may lie inside a zip. */
static struct mapping within_object(const struct mapped_object *object, struct mapping mapping)
{
    const struct elf_segment *code = layout_find_segment(object->layout, PT_LOAD);

    /* The vDSO is mapped whole, with the section headers that follow its one segment. */
    if (mapping_is_vdso(&mapping) && code && code->file_size < mapping.limit - mapping.start)
        mapping.limit -= (mapping.limit - mapping.start - code->file_size) & -SMALLEST_PAGE;

    mapping.offset -= object->part_offset;
    return mapping;
}

static void place(struct space *space, const struct mapping *mapping, struct region *region)
{
    const struct mapped_object *object = region->object;
    struct mapping own = within_object(object, *mapping);
    const struct mapping *near[2 * REACH + 1];
    struct mapping neighbours[2 * REACH + 1];
    size_t near_count;
    size_t count = 0;
    struct error error;

    gather_neighbours(space, mapping, near, &near_count);
    for (size_t i = 0; i < near_count; i++) {
        if (mapping_same_file(near[i], &own) && object_covers(object, near[i]))
            neighbours[count++] = within_object(object, *near[i]);
    }

    region->is_placed =
        bias_among_neighbours(object->layout, &own, neighbours, count, &region->placement, &error);

    if (region->is_placed && region->placement.contradicted && !object->is_verified)
        region->is_placed = FAIL(&error, "its segments do not fit the mappings, so it is not the "
                                         "file that was mapped");
    if (region->is_placed)
        return;

    error_prefix(&error, object->path);
    region->failure = must_strdup(error.message);
}

/* Its object is NULL for memory that is no file's. It lasts until the next call. */
static const struct region *region_at(struct space *space, const struct mapping *mapping)
{
    static const struct region no_file;
    uint64_t generation = space_generation(space);
    size_t position = number_map_get(&space->region_by_start, mapping->start);
    struct region *region = position ? &space->regions.items[position - 1] : NULL;

    if (region && region->generation == generation && region->reading == space->reading)
        return region;
    if (mapping->object || (!mapping_has_file(mapping) && !mapping_is_vdso(mapping)))
        return &no_file;

    if (!region) {
        region = ARRAY_PUSH(&space->regions);
        *region = no_file;
        number_map_put(&space->region_by_start, mapping->start, space->regions.count);
    }

    struct mapped_object *object = space_object_of(space, mapping);

    if (region->generation != generation || object != region->object) {
        free(region->failure);
        *region = (struct region){.object = object, .generation = generation};
        if (object->layout)
            place(space, mapping, region);
    }

    region->reading = space->reading;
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
static bool adopt(struct space *space, const struct mapping *mapping, uint64_t address,
                  struct location *location)
{
    const struct mapping *near[2 * REACH + 1];
    size_t count;
    size_t number = gather_neighbours(space, mapping, near, &count);

    for (size_t step = 1; step <= 2 * REACH; step++) {
        size_t other = step % 2 ? number - (step + 1) / 2 : number + step / 2;

        if (other >= count || mapping_is_vdso(near[other]))
            continue;

        const struct region *region = region_at(space, near[other]);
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

/* The source gave the bias. A module that is no ELF file has no segments, and is all code. */
static bool locate_in_placed(const struct mapping *mapping, uint64_t address,
                             struct location *location)
{
    uint64_t bias = mapping->start - mapping->offset;

    if (!fill_in(location, mapping->object, bias, address))
        *location = (struct location){mapping->object, mapping->start,
                                      mapping->limit,  bias,
                                      address - bias,  mapping_may_execute(mapping)};
    return true;
}

static bool locate_once(struct space *space, uint64_t address, struct location *location,
                        struct error *error)
{
    const struct mapping *mapping = mapping_table_find(&space->mappings, address);

    if (!mapping && space->source.feed) {
        space->source.feed(space->source.state, space, address);
        mapping = mapping_table_find(&space->mappings, address);
    }

    *location = (struct location){0};
    if (!mapping)
        return FAIL(error, "%s: 0x%" PRIx64 " is not mapped%s", space->name, address,
                    space->live && space->live->exited
                        ? " as far as is known; the process has exited"
                        : "");

    const struct region *region = region_at(space, mapping);
    struct mapped_object *object = region->object;

    location->start = mapping->start;
    location->limit = mapping->limit;

    if (mapping->object)
        return locate_in_placed(mapping, address, location);
    if (object && object->layout)
        return locate_in_file(region, mapping, address, location, error);
    if (adopt(space, mapping, address, location))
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
static bool is_surely_code(const struct space *space, const struct mapping *mapping,
                           const struct mapped_object *object)
{
    const struct mapping *next = mapping_table_from(&space->mappings, mapping->limit);

    /* JIT compilers share their code with themselves; loaders do not. */
    if (mapping->flags & MAPPING_SHARED)
        return false;

    return mapping->flags & MAPPING_EXECUTE ||
           (mapping_may_execute(mapping) && next && mapping_same_file(mapping, next) &&
            !object->layout);
}

void space_visit(struct space *space, mapping_visitor *visit, void *context)
{
    /* A copy, since a visitor may make the space read its mappings again. */
    CLEANUP(mapping_table_deinit) struct mapping_table all = mapping_table_copy(&space->mappings);

    for (const struct mapping *mapping = mapping_table_from(&all, 0); mapping;
         mapping = mapping_table_from(&all, mapping->limit)) {
        const struct region *region = region_at(space, mapping);
        struct mapped_object *object = region->object;
        struct location location = {object, mapping->start, mapping->limit};
        struct error error;

        if (mapping->object) {
            locate_in_placed(mapping, mapping->start, &location);
            visit(context, &location, NULL);
        } else if (region->is_placed) {
            location.bias = region->placement.bias;
            location.vaddr = mapping->start - location.bias;
            location.is_code = region->placement.segment->flags & PF_X;
            location.has_offset = true;
            location.offset = within_object(object, *mapping).offset;
            visit(context, &location, NULL);
        } else if (!(object && object->layout) &&
                   adopt(space, mapping, mapping->start, &location)) {
            visit(context, &location, NULL);
        } else if (object && !object->is_not_elf && is_surely_code(space, mapping, object)) {
            error_set(&error, 0, "%s", object->layout ? region->failure : object->failure);
            visit(context, &location, &error);
        }
    }
}
