#include "space/jit.h"

#include <stdlib.h>

#include "module/kind.h"
#include "space/perf_map.h"
#include "space/state.h"

struct jit {
    struct perf_map *map; /* the module owns it, once there is an object */
    struct mapped_object *object;
    unsigned reading;
};

static void symbolize(void *map, uint64_t vaddr, struct resolution *resolution)
{
    perf_map_find(map, vaddr, &resolution->symbol);
}

static void close_map(void *map)
{
    perf_map_deinit(map);
    free(map);
}

static const struct module_kind kind = {symbolize, NULL, close_map};

void jit_note_process(struct space *space)
{
    space->jit = must_calloc(1, sizeof *space->jit);
    space->jit->map = must_calloc(1, sizeof *space->jit->map);

    if (space->live)
        perf_map_note_process(space->jit->map, space->live);
    else if (space->pid && !space->core)
        perf_map_read_left_by(space->jit->map, &space->context->settings, space->pid);
}

void jit_close(struct jit *jit)
{
    if (jit && !jit->object)
        close_map(jit->map);
    free(jit);
}

bool jit_locate(struct space *space, uint64_t address, struct location *location)
{
    struct index_symbol symbol;

    if (!space->jit)
        jit_note_process(space);

    struct jit *jit = space->jit;

    if (space->live && jit->reading != space->reading)
        perf_map_follow(jit->map, space->live);
    jit->reading = space->reading;

    if (!perf_map_find(jit->map, address, &symbol))
        return false;

    if (!jit->object) {
        AUTO_MODULE struct module *module =
            module_adopt(space->context, jit->map->path, &kind, jit->map);

        jit->object = space_object_of_module(space, jit->map->path, module);
        jit->object->is_generated = true;
    }

    *location = (struct location){jit->object, .vaddr = address, .is_code = true};
    return true;
}
